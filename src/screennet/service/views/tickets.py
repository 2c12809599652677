"""The secret part of a view's URLs.

A ticket is encrypted and signed, so it tells its holder nothing and cannot be altered. Any replica
can read it, since it needs only the installation's key.
"""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import astuple, dataclass, field

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from screennet.installation.key import Key
from screennet.installation.ledger import Copy
from screennet.runtime.digests import digest

# Tickets are padded to a multiple of this, so that their length hardly tells of their content.
PADDED_BYTES = 80


@dataclass(frozen=True)
class Ticket:
    publication_id: int
    copy_fingerprint: str
    """A ledger that is restored from a backup gives its ids out again, to other copies."""
    expires_at: int
    """In seconds since 1970."""
    pages: str
    """Those that may be shown, like `1-3, 7`."""
    pass_on: bool
    password: str | None = field(repr=False)


def fingerprint(copy: Copy) -> str:
    return digest(f"{copy.document} {copy.recipient}".encode())[:24]


class TicketSeal:
    def __init__(self, key: Key) -> None:
        """The seal's secret gives away neither the key nor any word that derives from it."""
        self._cipher = AESSIV(hmac.digest(key.secret, b"screennet view tickets 1", "sha512"))

    def seal(self, ticket: Ticket) -> str:
        plain = json.dumps(astuple(ticket), separators=(",", ":")).encode()
        return _as_text(self._cipher.encrypt(plain + b" " * (-len(plain) % PADDED_BYTES), None))

    def unseal(self, text: str) -> Ticket | None:
        try:
            sealed = urlsafe_b64decode(text + "==")
            if _as_text(sealed) != text:  # base64 has several spellings of the same bytes
                return None
            return Ticket(*json.loads(self._cipher.decrypt(sealed, None)))
        except (ValueError, InvalidTag):
            return None


def _as_text(sealed: bytes) -> str:
    return urlsafe_b64encode(sealed).decode().rstrip("=")
