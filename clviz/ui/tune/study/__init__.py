"""The Study view and its charts."""
