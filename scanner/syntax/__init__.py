"""Lowers Python and TypeScript to one small language, in child processes. Only this package sees syntax nodes."""
