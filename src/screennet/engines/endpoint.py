"""Where a model server is, and how to reach it."""

from dataclasses import dataclass
from pathlib import Path

from screennet.errors import UsageError
from screennet.settings import DEFAULT_TIMEOUT, MODEL, Settings

DEFAULT_PORT = 8500
SOCKET = "unix:"


@dataclass(frozen=True)
class Endpoint:
    address: str
    """As `host:port`, or `unix:PATH` for a socket."""
    model: str = MODEL
    tls: bool | None = None
    """By default, on unless the host is this machine: requests hold unmarked pages."""
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None
    timeout: float = DEFAULT_TIMEOUT
    """Seconds for one request, its retries included."""

    def __post_init__(self) -> None:
        host, _, port = self.address.rpartition(":")
        if not (self.is_socket or (host and "/" not in host and port.isdecimal())):
            raise UsageError(
                f"the model server's address must be host:port or unix:PATH, not {self.address!r}"
            )
        if bool(self.cert) != bool(self.key):
            raise UsageError("mutual TLS needs both the client's certificate and its key")
        if self.tls is False and (self.ca or self.cert):
            raise UsageError(
                "TLS to the model server is turned off, yet certificates are given; "
                "turn it on, or remove them"
            )
        if not self.timeout > 0:
            raise UsageError("the model server's timeout must be over 0 seconds")

    @classmethod
    def of(cls, settings: Settings) -> "Endpoint | None":
        """Return the model server that the settings name, if they name one."""
        if not settings.serving:
            return None
        return cls(
            settings.serving,
            model=settings.serving_model,
            tls=settings.serving_tls,
            ca=settings.serving_ca,
            cert=settings.serving_cert,
            key=settings.serving_key,
            timeout=settings.serving_timeout,
        )

    @property
    def is_socket(self) -> bool:
        return self.address.startswith(SOCKET) and self.address != SOCKET

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        is_local = self.address.rpartition(":")[0].lower() in ("localhost", "127.0.0.1", "[::1]")
        return bool(self.ca or self.cert or not (is_local or self.is_socket))
