"""The child process that touches OpenCL, and the client that drives it."""
