"""Capturing a program from the window, and the views that only a capture has."""
