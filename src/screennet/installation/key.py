"""The installation's secret keys."""

import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from screennet.errors import InstallationError, ServiceError
from screennet.runtime.durable import draft_of

KEY_BYTES = 32


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def fresh(cls) -> "Key":
        return cls(secrets.token_bytes(KEY_BYTES))

    @property
    def id(self) -> str:
        """A public fingerprint, by which the ledger knows its key."""
        return hmac.digest(self.secret, b"screennet key id", "sha256")[:8].hex()


@dataclass(frozen=True)
class Keyring:
    """Every key that the ledger knows, the oldest first."""

    keys: Sequence[Key]

    @property
    def current(self) -> Key:
        return self.keys[-1]

    def __getitem__(self, key_id: str) -> Key:
        for key in self.keys:
            if key.id == key_id:
                return key
        raise ServiceError(f"the ledger gained the key {key_id} during this run; run again")


def parse_keys(text: str, origin: str) -> list[Key]:
    """Read keys that are separated by spaces or line breaks."""
    try:
        keys = [Key(bytes.fromhex(word)) for word in text.split()]
    except ValueError:  # its text could quote the key
        keys = []
    if not keys or any(len(key.secret) != KEY_BYTES for key in keys):
        raise InstallationError(
            f"the key {origin} is damaged: it must be {2 * KEY_BYTES} hexadecimal digits; "
            "restore it from a backup"
        )
    return keys


def read_keys(path: Path) -> list[Key]:
    try:
        return parse_keys(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))
    except OSError as error:
        raise InstallationError(
            f"the key {path} cannot be read: {error.strerror}; check its permissions"
        ) from error


def write_keys(path: Path, keys: Sequence[Key]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Where the file is a link, the keys must change at the place that is backed up.
    with draft_of(path.resolve(), private=True) as draft:
        draft.write_text("".join(f"{key.secret.hex()}\n" for key in keys))
