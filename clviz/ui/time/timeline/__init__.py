"""The timeline of host, queue and device."""
