"""Views: a reader's own pages as images, for a while, to whoever has the view's ticket."""
