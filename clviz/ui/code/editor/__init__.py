"""The parts of the source editor."""
