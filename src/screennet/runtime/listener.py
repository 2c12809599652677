"""Where a server listens, and with which certificate."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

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

    def url(self, port: int) -> str:
        return f"http{'s' * bool(self.cert)}://{self.address(port)}"
