"""Making a gRPC server listen."""

import grpc

from screennet.errors import UsageError
from screennet.runtime.listener import Listener


def bind(server: grpc.Server | grpc.aio.Server, listener: Listener) -> str:
    """Return the address, with the port that was taken."""
    address = listener.address(listener.port)
    try:
        if not (listener.cert and listener.key):
            return listener.address(server.add_insecure_port(address))
        pair = listener.key.read_bytes(), listener.cert.read_bytes()
        clients = listener.client_ca.read_bytes() if listener.client_ca else None
        credentials = grpc.ssl_server_credentials([pair], clients, clients is not None)
        return listener.address(server.add_secure_port(address, credentials))
    except RuntimeError as error:
        raise UsageError(
            f"cannot listen on {address}: the port is taken, or the host or a TLS file is wrong; "
            "check --host, --port, --cert and --key"
        ) from error
