"""Finding which pages a leak shows, and where. No copy's words play any part."""
