"""Making copies: canvases, keyed words, and composing a marked page."""
