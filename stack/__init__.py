"""The whole pipeline as processes on one machine, for `make pipeline`, the tests and benchmarks."""
