"""Pictures of plots, for files, the clipboard and the report."""
