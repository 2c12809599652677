"""Parsing files in processes of their own, so that one which hangs or crashes costs one file."""
