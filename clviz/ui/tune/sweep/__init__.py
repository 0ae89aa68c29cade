"""The Sweep view and its charts."""
