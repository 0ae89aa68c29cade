"""Plots that stay fast on millions of samples."""
