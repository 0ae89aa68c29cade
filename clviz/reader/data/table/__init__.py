"""Tables of text: `layout` finds where the numbers are, and NumPy reads them in `body`."""
