"""What is better: sweeps, comparisons and studies."""
