"""Where a gRPC server listens, and with which certificate."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

import grpc

from screennet.errors import UsageError


@dataclass(frozen=True)
class Listener:
    host: str = "127.0.0.1"
    port: int = 0
    cert: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None

    def __post_init__(self) -> None:
        if (self.cert or self.key or self.client_ca) and not (self.cert and self.key):
            raise UsageError("TLS needs both --cert and --key")

    @property
    def bare_host(self) -> str:
        return self.host.strip("[]")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.bare_host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def address(self, port: int) -> str:
        return f"[{self.bare_host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def bind(self, server: grpc.Server | grpc.aio.Server) -> str:
        """Return the address, with the port that was taken."""
        address = self.address(self.port)
        try:
            if not (self.cert and self.key):
                return self.address(server.add_insecure_port(address))
            pair = self.key.read_bytes(), self.cert.read_bytes()
            clients = self.client_ca.read_bytes() if self.client_ca else None
            credentials = grpc.ssl_server_credentials([pair], clients, clients is not None)
            return self.address(server.add_secure_port(address, credentials))
        except RuntimeError as error:
            raise UsageError(
                f"cannot listen on {address}: the port is taken, or the host or a TLS file is wrong"
            ) from error
