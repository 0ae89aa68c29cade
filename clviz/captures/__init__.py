"""Watches an unmodified program through an OpenCL layer. See docs/capture.md."""
