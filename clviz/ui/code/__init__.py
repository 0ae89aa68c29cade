"""The source and the launch."""
