"""The ways in. Each parses a request, calls the library, and presents the result."""
