"""What a talk is made of: the stage, the bookmarks, and the views of a replay."""
