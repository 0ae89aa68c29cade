"""The source, the launch and the host code."""
