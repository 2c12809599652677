"""Who gets a copy of which document."""
