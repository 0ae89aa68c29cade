"""Check: looks for the faults that only some devices show."""
