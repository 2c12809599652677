"""What a server does for its callers, whichever protocol they speak."""
