"""The Inspect view: costs and values beside the source, and a picture of one warp."""
