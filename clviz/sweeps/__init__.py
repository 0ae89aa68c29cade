"""Sweeps: many configurations of a kernel, each measured and checked."""
