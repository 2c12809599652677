"""Giving white paper a tone and a grain, and with them room for a mark."""
