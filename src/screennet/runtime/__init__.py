"""Threads, processes, hashes and safe writing: what every part needs of the machine."""
