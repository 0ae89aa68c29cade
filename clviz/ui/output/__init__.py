"""What came out: traces, maps and differences."""
