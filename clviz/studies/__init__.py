"""Studies: one question, answered by measurement."""
