"""The Study tab and its charts."""
