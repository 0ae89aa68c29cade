"""The docks and tabs of the window."""
