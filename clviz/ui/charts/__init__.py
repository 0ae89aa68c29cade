"""What every chart is built on: `Chart` in base.py, with its axes, legend and drawing tools."""

import importlib

# pyqtgraph uses whichever Qt binding is already loaded.
importlib.import_module("PySide6.QtCore")
