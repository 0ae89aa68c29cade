"""Whether outputs are right, and how to draw millions of samples."""
