"""What the console does for investigators. Start at `investigations.py`."""
