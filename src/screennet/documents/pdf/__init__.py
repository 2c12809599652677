"""PDF files: each page as an image, and copies made of those."""
