"""The installation's secret key."""

import hmac
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from screennet.durable import draft_of
from screennet.errors import InstallationError

KEY_BYTES = 32


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @property
    def id(self) -> str:
        """A public fingerprint, by which the ledger knows its key."""
        return hmac.digest(self.secret, b"screennet key id", "sha256")[:8].hex()

    @classmethod
    def read(cls, path: Path) -> "Key":
        try:
            secret = bytes.fromhex(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InstallationError(f"the key {path} cannot be read: {error.strerror}") from error
        except ValueError:  # its text would quote the file
            secret = b""
        if len(secret) != KEY_BYTES:
            raise InstallationError(
                f"the key {path} is damaged: it must be {2 * KEY_BYTES} hexadecimal digits"
            )
        return cls(secret)

    @classmethod
    def create(cls, path: Path) -> "Key":
        key = cls(secrets.token_bytes(KEY_BYTES))
        with draft_of(path) as draft:
            draft.touch(mode=0o600)
            draft.write_text(key.secret.hex() + "\n")
        return key
