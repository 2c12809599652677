"""Pages' features, and the index that finds a page by them."""
