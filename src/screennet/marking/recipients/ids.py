"""Recipient ids: their normal form and their folders."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from screennet.errors import UsageError
from screennet.marking.typed_text import tidied_line

MAX_FOLDER_BYTES = 200

# Copied out of web pages and spreadsheets, and never meant: zero-width spaces and direction marks.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# What would steer a path or be refused on some system. Escaping "%" too keeps folders distinct.
_UNSAFE = re.compile(r'[%/\\:*?"<>|]|^\.|\.$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.I)


@dataclass(frozen=True)
class Recipient:
    name: str
    """The id as typed, with its spacing tidied."""

    @classmethod
    def parse(cls, typed: str) -> "Recipient":
        name = tidied_line(_INVISIBLE.sub("", typed), lambda name: f"recipient {name!r}")
        if not name:
            raise UsageError("a recipient id is empty; fill it in, or remove it")
        recipient = cls(name)
        if len(recipient.folder.encode()) > MAX_FOLDER_BYTES:
            raise UsageError(
                f"recipient {name[:30]!r}... is over {MAX_FOLDER_BYTES} bytes long; "
                "use a shorter id"
            )
        return recipient

    @property
    def id(self) -> str:
        """The normal form. `casefold` would also merge different names, like Weiß and Weiss."""
        return unicodedata.normalize("NFC", self.name.lower())

    @property
    def folder(self) -> str:
        return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", self.name)


def parse_recipients(typed: Iterable[str]) -> list[Recipient]:
    """Return each recipient once, in the spelling that came first."""
    recipients: dict[str, Recipient] = {}
    for recipient in map(Recipient.parse, typed):
        recipients.setdefault(recipient.id, recipient)
    if not recipients:
        raise UsageError("no recipients were given; name at least one, or give a list of them")
    return list(recipients.values())
