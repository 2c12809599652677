"""Views over IIIF: the Image API 3 at level 2, and a Presentation 3 manifest."""
