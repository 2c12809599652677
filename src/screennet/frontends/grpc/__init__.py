"""`screennet api`: the gRPC front end of `screennet.service`."""
