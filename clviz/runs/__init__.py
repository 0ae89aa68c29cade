"""The one path that measures: prepare, warm up, repeat, verify."""
