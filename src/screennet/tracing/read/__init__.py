"""Turning a located page into soft bits."""
