"""The console's cases: their leaks, what each trace of them found, and the reports."""
