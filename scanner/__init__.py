"""Finds the AI systems in a source tree, without running any of it."""
