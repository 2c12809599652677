"""`screennet api`: marking and tracing over gRPC.

One process speaks gRPC, and worker processes open the files. A file that crashes or hangs a parser
then ends only its own call.
"""
