"""Made-up pages, for the demo, the tests and training."""
