"""Finds the prompt edit that caused a regression, and takes it back in the source."""
