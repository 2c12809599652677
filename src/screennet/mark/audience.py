"""Who gets a copy of which document."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from screennet.mark.recipients import Recipient, parse_recipients
from screennet.storage import Source

EVERYTHING = "*"


@dataclass(frozen=True)
class Grant:
    recipient: str
    documents: str = EVERYTHING
    """A file or folder, below the source or in full. A final `*` stands for any ending."""


class Audience:
    def __init__(self, grants: Sequence[Grant]) -> None:
        self.recipients = parse_recipients(grant.recipient for grant in grants)
        place = {recipient.id: n for n, recipient in enumerate(self.recipients)}
        self._allowed: dict[str, set[int]] = defaultdict(set)
        self._unused: dict[str, str] = {}
        for grant in grants:
            typed = grant.documents.replace("\\", "/")
            pattern = _normal(typed).removeprefix("./").removesuffix("/")
            self._allowed[pattern].add(place[Recipient.parse(grant.recipient).id])
            self._unused[pattern] = grant.documents
        self._unused.pop(EVERYTHING, None)
        self._stems = sorted({len(p) - 1 for p in self._allowed if p.endswith("*")})
        self._lists: dict[frozenset[str], list[Recipient]] = {}

    def of(self, source: Source) -> list[Recipient]:
        patterns = frozenset(p for p in self._patterns_for(source) if p in self._allowed)
        if patterns not in self._lists:
            places = set[int]().union(*(self._allowed[pattern] for pattern in patterns))
            self._lists[patterns] = [self.recipients[n] for n in sorted(places)]
            for pattern in patterns:
                self._unused.pop(pattern, None)
        return self._lists[patterns]

    def unmatched(self) -> list[str]:
        """Describe each pairing that no source so far has matched, which may be a typing error."""
        return [f"no document matches {typed!r}" for typed in self._unused.values()]

    def _patterns_for(self, source: Source) -> Iterator[str]:
        """Yield all that could match, so that the cost does not grow with the list."""
        relative = _normal(source.relative)
        address = _normal(source.location.address.replace(os.sep, "/"))
        # A pattern such as `s*` must not match the start of every `s3://` address.
        for path, shortest in ((relative, 0), (address, address.index("/") + 1)):
            yield from (path[:end] + "*" for end in self._stems if shortest <= end <= len(path))
            while len(path) > shortest:
                yield path
                path = path.rpartition("/")[0]


def _normal(path: str) -> str:
    """macOS writes accents apart from their letters."""
    return unicodedata.normalize("NFC", path)
