"""Captures: photos of copies whose words are known, which a decoder can learn from."""
