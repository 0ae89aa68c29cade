"""Whole pieces of work (a run, a check, a sweep), shared by the window, the command line and the API."""
