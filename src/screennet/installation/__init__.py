"""What users keep: the key, the ledger, the store, and the releases in it."""
