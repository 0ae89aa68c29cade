"""One module for each thing that the window can do. See `clviz.ui.workbench`."""
