"""The breakdown of the wall time."""
