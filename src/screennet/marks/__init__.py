"""The kinds of mark, and the canvases and words that they share."""
