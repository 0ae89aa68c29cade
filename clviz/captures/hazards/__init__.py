"""Faults in the order of a host program's calls, and in what it does between them."""
