"""What a server does for its callers, whichever protocol they speak. Start at `service.py`.

One process talks to the callers, and worker processes open the files. A file that crashes or hangs
a parser then ends only its own call.
"""
