"""A list of OpenCL commands, and the two players of it: one in C and one in Python."""
