"""A finished run again, at a chosen speed."""
