"""The Picture view: pictures, volumes and frames, alone or side by side."""
