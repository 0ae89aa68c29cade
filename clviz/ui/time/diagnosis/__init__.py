"""What limits a run."""
