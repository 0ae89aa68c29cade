"""Where the time went, from an event log."""
