"""Inspect: which line of a kernel is slow, and which went wrong. See docs/inspect.md."""
