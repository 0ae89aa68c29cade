"""Pure functions on measurements and outputs."""
