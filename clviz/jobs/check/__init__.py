"""Check: a battery of probes that find the faults which some devices forgive."""
