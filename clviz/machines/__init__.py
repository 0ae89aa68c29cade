"""Other machines: the relay that runs there, capturing there, and installing clviz there."""
