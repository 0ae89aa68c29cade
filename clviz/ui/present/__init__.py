"""Giving a talk: the stage, bookmarks and replay."""
