"""Made-up pages and printouts, for the demo, the tests and training."""
