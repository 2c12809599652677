"""Who gets a copy of which document."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from screennet.errors import UsageError
from screennet.marking.recipients.ids import Recipient, parse_recipients
from screennet.storage import Source

EVERYTHING = "*"


@dataclass(frozen=True)
class Remark:
    """An extra cell in the row of a recipient who gets every document.

    If it names a source, its writer probably meant to restrict the recipient, so the run stops.
    """

    text: str
    error: str
    """The message with which it stops."""


@dataclass(frozen=True)
class Grant:
    recipient: str
    documents: str = EVERYTHING
    """A file or folder, below the source or in full. A final `*` stands for any ending."""
    remarks: tuple[Remark, ...] = field(default=(), compare=False)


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
        self._remarks = {
            name: remark
            for grant in grants
            for remark in grant.remarks
            for name in _names_in(remark.text)
        }

    def of(self, source: Source) -> list[Recipient]:
        """Ask this of every source before marking any, since it can show that the list is wrong."""
        if self._remarks:
            self._check_remarks(source)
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

    def _check_remarks(self, source: Source) -> None:
        path = PurePosixPath(_normal(source.relative).casefold())
        for name in (*path.parts, path.stem, *(f"{folder}/" for folder in path.parent.parts)):
            if remark := self._remarks.get(name):
                raise UsageError(remark.error)

    def _patterns_for(self, source: Source) -> Iterator[str]:
        """Yield each pattern that would match the source. A long list then costs no more time."""
        relative = _normal(source.relative)
        address = _normal(source.location.address.replace(os.sep, "/"))
        # A pattern such as `s*` must not match the start of every `s3://` address.
        for path, shortest in ((relative, 0), (address, address.index("/") + 1)):
            yield from (path[:end] + "*" for end in self._stems if shortest <= end <= len(path))
            while len(path) > shortest:
                yield path
                path = path.rpartition("/")[0]


def _names_in(remark: str) -> list[str]:
    """Return the names in a text such as "legal; hr", and the `legal/` in "only legal/2024"."""
    text = _normal(remark).casefold().replace("\\", "/")
    if re.fullmatch(r"\d+/\d+/\d+", text):  # the parts of a date often name folders too
        return []
    parts = re.split(r"[,;\n]|\b(?:only|just|except|not|and)\b", text)
    return [part.strip() for part in (text, *parts, *re.findall(r"[^\s/]+/", text))]


def _normal(path: str) -> str:
    """macOS writes accents apart from their letters. It and web pages also use no-break spaces."""
    return unicodedata.normalize("NFC", path).replace("\u00a0", " ").replace("\u202f", " ")
