"""The Sweep tab and its charts."""
