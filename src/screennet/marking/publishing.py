"""Putting one source's copies in an output folder: find the missing ones, make them, publish them.

A file's hash is committed to the ledger before the file appears, and its delivery after.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache, partial

from screennet.documents.base import Note
from screennet.documents.office.kinds import name_of_copy
from screennet.errors import DocumentError, ScreenNetError
from screennet.installation.ledger import Publication
from screennet.installation.ledger.records import PublicationRow
from screennet.marking.destination import Held, held_at, path_of_copy
from screennet.marking.making import CopyFile, CopyMaker, Original
from screennet.marking.observer import Blocked, Observer
from screennet.marking.recipes import stays_without_text
from screennet.marking.recipients.ids import Recipient
from screennet.marking.result import IssuedCopy
from screennet.runtime.digests import digest_file
from screennet.runtime.durable import remove_abandoned_drafts
from screennet.runtime.threads import in_parallel
from screennet.storage import LocalLocation, Location, Occupant, Source, printable

# Paths share this many locks, by their hash.
PATH_LOCKS = 64


@dataclass(frozen=True)
class _Missing:
    """The recipients whose copies must be made."""

    recipients: Sequence[Recipient]
    without_text: frozenset[Recipient]
    """Those whose new file replaces one without text, and so must have none either."""


@dataclass
class _Delivery:
    """A file that is on record, and what has become of it."""

    file: CopyFile
    target: Location
    sha256: str
    row: PublicationRow
    has_left: bool = False
    has_arrived: bool = False
    issued: IssuedCopy | None = None
    """It is set too if the path turned out to hold the copy already."""
    error: Exception | None = None

    @property
    def is_absent(self) -> bool:
        """Whether it is sure that this file never reached its path."""
        return not (self.has_left or self.row.may_have_arrived)

    def put(self, replacing: Occupant | None) -> None:
        self.has_left = True
        try:
            self.target.publish(self.file.path, self.sha256, replacing=replacing)
        except (OSError, DocumentError):  # but not an outage, after which S3 may take the file yet
            with suppress(OSError, ScreenNetError):
                self.has_left = self.target.occupant() != replacing
            raise
        self.has_arrived = True


class Publisher:
    def __init__(self, maker: CopyMaker, out: Location) -> None:
        self._maker, self._out = maker, out
        self._ledger, self._keep_text = maker.installation.ledger, maker.options.keep_text
        self._path_locks = [threading.Lock() for _ in range(PATH_LOCKS)]
        self._remove_drafts_once = cache(remove_abandoned_drafts)

    def lock(self, source: Source) -> AbstractContextManager[object]:
        """Wait until no other run is making copies that could have the same paths."""
        return self._ledger.lock(lock_name(source))

    def publish_copies(
        self, source: Source, recipients: Sequence[Recipient], observer: Observer[IssuedCopy]
    ) -> None:
        """See that each recipient has a copy. Call this while holding `lock`."""
        with source.fetch() as path:
            sha256 = digest_file(path)
            blocked = self._maker.screen(sha256, recipients)
            for one in blocked.values():
                observer.copy_blocked(one)
            allowed = [recipient for recipient in recipients if recipient not in blocked]
            missing = self._find_missing(source, sha256, allowed, observer)
            if missing.recipients:
                written_at = source.location.written_at(source.version)
                self._maker.make_copies(
                    Original(path=path, sha256=sha256, written_at=written_at),
                    missing.recipients,
                    partial(self._deliver, source),
                    observer,
                    without_text=missing.without_text,
                )

    def _find_missing(
        self,
        source: Source,
        document: str,
        recipients: Sequence[Recipient],
        observer: Observer[IssuedCopy],
    ) -> _Missing:
        """Look at each copy's path. A copy that is already there is reported as delivered."""
        missing, without_text = [], set()
        for recipient in recipients:
            try:
                target = path_of_copy(self._out, source, recipient)
                if isinstance(target, LocalLocation):
                    self._remove_drafts_once(target.path.parent)
                held = self._held(target, target.occupant(), source, document, recipient)
            except DocumentError as error:
                observer.copy_blocked(Blocked(recipient, str(error)))
                continue
            if held.sha256:
                observer.copy_delivered(self._confirm_found(source, recipient, held.sha256))
                if held.lacks_text and self._keep_text:
                    observer.warn(Note(None, stays_without_text(recipient.name)))
            else:
                missing.append(recipient)
                if held.lacks_text:
                    without_text.add(recipient)
        return _Missing(missing, frozenset(without_text))

    def _deliver(
        self, source: Source, files: Sequence[CopyFile]
    ) -> Iterator[tuple[CopyFile, IssuedCopy]]:
        """Record, publish and confirm some copies, with one commit before and one after.

        An error is raised only after the copies that were delivered beside it are yielded.
        """
        deliveries = self._record(source, files)
        try:
            in_parallel(partial(self._publish, source), deliveries)
        except Exception as error:
            errors = [error]
        else:
            errors = [one.error for one in deliveries if one.error]
        finally:
            with suppress(ScreenNetError):  # the ledger can be on the same full disk
                self._ledger.fail_delivery(*(one.row.id for one in deliveries if one.is_absent))
            self._ledger.confirm_delivery(*(one.row.id for one in deliveries if one.has_arrived))
        yield from ((one.file, one.issued) for one in deliveries if one.issued)
        if errors:
            raise errors[0]

    def _record(self, source: Source, files: Sequence[CopyFile]) -> list[_Delivery]:
        targets = [path_of_copy(self._out, source, file.recipient) for file in files]
        hashes = in_parallel(digest_file, [file.path for file in files])
        publications = [
            Publication(
                copy=file.copy,
                source=printable(source.location.address),
                path=printable(target.address),
                sha256=sha256,
                keeps_text=file.keeps_text,
            )
            for file, target, sha256 in zip(files, targets, hashes, strict=True)
        ]
        rows = self._ledger.add_publications(publications, files[0].pages)
        return list(map(_Delivery, files, targets, hashes, rows))

    def _publish(self, source: Source, delivery: _Delivery) -> None:
        """Raise only for an outage, which the other copies need not wait out in their turn."""
        file, target = delivery.file, delivery.target
        # Through a link, two recipients can have one path. The second must find it taken.
        real_path = os.path.realpath(target.address).casefold()
        try:
            with self._path_locks[hash(real_path) % PATH_LOCKS]:
                occupant = target.occupant()  # marking took a while, and others can write here too
                held = self._held(target, occupant, source, file.copy.document, file.recipient)
                if held.sha256:
                    delivery.issued = self._confirm_found(source, file.recipient, held.sha256)
                else:
                    delivery.put(replacing=occupant)
                    names = source.name, file.recipient.name, target.name
                    delivery.issued = IssuedCopy(*names, delivery.sha256)
        except (OSError, DocumentError) as error:
            delivery.error = error

    def _held(
        self,
        target: Location,
        occupant: Occupant | None,
        source: Source,
        document: str,
        recipient: Recipient,
    ) -> Held:
        return held_at(
            target,
            occupant,
            self._ledger,
            source=printable(source.location.address),
            document=document,
            recipient=recipient.id,
            keep_text=self._keep_text,
        )

    def _confirm_found(self, source: Source, recipient: Recipient, sha256: str) -> IssuedCopy:
        target = path_of_copy(self._out, source, recipient)
        self._ledger.confirm_found(printable(target.address), sha256)
        return IssuedCopy(source.name, recipient.name, target.name, sha256)


def lock_name(source: Source) -> str:
    """Sources with the same name here could give their copies the same paths."""
    return printable(name_of_copy(source.relative)).casefold()
