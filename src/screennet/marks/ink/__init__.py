"""The ink mark, which makes strokes a little bolder or lighter."""
