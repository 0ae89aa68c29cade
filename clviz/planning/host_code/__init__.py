"""A plan's host loop, written out in C or pyopencl for someone to read and to copy."""
