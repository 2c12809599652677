"""Looking after an installation: its records, backups, keys and purges."""
