"""Putting one source's copies in an output folder: find the missing ones, make them, publish them.

A file's hash is committed to the ledger before the file appears, and its delivery after.
"""

import os
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache, partial

from screennet.documents.base import Note
from screennet.documents.office.kinds import name_of_copy
from screennet.errors import DocumentError, ScreenNetError
from screennet.installation.ledger import Publication
from screennet.marking.destination import Held, held_at, path_of_copy
from screennet.marking.making import CopyFile, CopyMaker, Original
from screennet.marking.observer import Blocked, Observer
from screennet.marking.recipes import stays_without_text
from screennet.marking.recipients.ids import Recipient
from screennet.marking.result import IssuedCopy
from screennet.runtime.digests import digest_file
from screennet.runtime.durable import remove_abandoned_drafts
from screennet.storage import LocalLocation, Location, Occupant, Source, printable

# Paths share this many locks, by their hash.
PATH_LOCKS = 64


@dataclass(frozen=True)
class _Missing:
    """The recipients whose copies must be made."""

    recipients: Sequence[Recipient]
    without_text: frozenset[Recipient]
    """Those whose new file replaces one without text, and so must have none either."""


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
                held = self._held(target.occupant(), source, document, recipient)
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

    def _deliver(self, source: Source, file: CopyFile) -> IssuedCopy:
        target = path_of_copy(self._out, source, file.recipient)
        # Through a link, two recipients can have one path. The second must find it taken.
        real_path = os.path.realpath(target.address).casefold()
        with self._path_locks[hash(real_path) % PATH_LOCKS]:
            occupant = target.occupant()  # marking took a while, and others can write here too
            if sha256 := self._held(occupant, source, file.copy.document, file.recipient).sha256:
                return self._confirm_found(source, file.recipient, sha256)
            return self._record_publish_confirm(source, file, target, occupant)

    def _record_publish_confirm(
        self, source: Source, file: CopyFile, target: Location, occupant: Occupant | None
    ) -> IssuedCopy:
        publication = Publication(
            copy=file.copy,
            source=printable(source.location.address),
            path=printable(target.address),
            sha256=digest_file(file.path),
            keeps_text=file.keeps_text,
        )
        row = self._ledger.add_publication(publication, file.pages)
        try:
            target.publish(file.path, publication.sha256, replacing=occupant)
        except (OSError, DocumentError):  # but not an outage, after which S3 may take the file yet
            with suppress(OSError, ScreenNetError):  # the ledger can be on the same full disk
                if not row.may_have_arrived and target.occupant() == occupant:
                    self._ledger.fail_delivery(row.id)
            raise
        self._ledger.confirm_delivery(row.id)
        return IssuedCopy(source.name, file.recipient.name, target.name, publication.sha256)

    def _held(
        self, occupant: Occupant | None, source: Source, document: str, recipient: Recipient
    ) -> Held:
        return held_at(
            path_of_copy(self._out, source, recipient),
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
