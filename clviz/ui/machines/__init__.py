"""Adding other machines to the window."""
