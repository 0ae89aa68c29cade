"""The Python API. Only the names that `clviz` itself exports are public."""
