"""The near end of a link to another machine. The far end is `clviz/machines/relay.py`."""
