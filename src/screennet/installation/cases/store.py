"""Cases in the store, below `cases/`. Their files show pages, so they are as private as it is."""

import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError

from screennet.errors import InstallationError
from screennet.installation.cases.records import CaseRecord, Erasure, KeptLeak, Preview
from screennet.installation.opening import Records
from screennet.storage import Location

_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
_JSON = TypeAdapter(CaseRecord)


def new_case_id(opened_at: datetime) -> str:
    """Ids sort by time."""
    return f"{opened_at:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


class CaseStore:
    def __init__(self, records: Records) -> None:
        self._ledger, self._root = records.ledger, records.store.root / "cases"

    def get(self, case_id: str) -> CaseRecord | None:
        if not _ID.fullmatch(case_id):
            return None
        location = self._record(case_id)
        try:
            return _JSON.validate_json(location.read())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise InstallationError(
                f"{location.name} is damaged; delete it, and restore it from a backup"
            ) from None

    def existing(self, case_id: str) -> CaseRecord:
        if case := self.get(case_id):
            return case
        name = self._record(case_id).name
        raise InstallationError(f"{name} is missing; restore it from a backup")

    def newest_first(self, before: str = "") -> Iterator[CaseRecord]:
        """`before` is the id of a case. Only older ones are read."""
        ids = [file.relative.removesuffix(".json") for file in (self._root / "records").files()]
        for case_id in sorted(ids, reverse=True):
            if (not before or case_id < before) and (case := self.get(case_id)):
                yield case

    def put(self, case: CaseRecord) -> None:
        self._record(case.id).write(_JSON.dump_json(case, indent=1))

    def change(self, case_id: str, changed: Callable[[CaseRecord], CaseRecord]) -> CaseRecord:
        """Replace a case's record, with no other process doing so meanwhile."""
        with self._ledger.lock("cases"):
            self.put(case := changed(self.existing(case_id)))
        return case

    def leak(self, case_id: str, leak: KeptLeak) -> Location:
        # A PDF with bytes before its header is known by its name.
        suffix = ".pdf" if leak.is_pdf else ""
        return self._files(case_id) / f"leak-{leak.sha256}{suffix}"

    def preview(self, case_id: str, preview: Preview) -> Location:
        return self._files(case_id) / f"preview-{preview.id}.jpg"

    def report(self, case_id: str, attempt: int) -> Location:
        return self._files(case_id) / f"report-{attempt}.html"

    def erase(self, case_id: str, by: str | None) -> CaseRecord:
        """Erase a case's files, and keep its record. Doing it again finishes an interrupted one."""
        erasure = Erasure(at=datetime.now(UTC), by=by)
        case = self.change(case_id, lambda case: replace(case, erasure=case.erasure or erasure))
        for file in self._files(case_id).files():
            if not file.problem:
                file.location.write(b"")  # a restore would put back a file that was deleted
        return case

    def showing(self, document: str) -> list[CaseRecord]:
        return [case for case in self.newest_first() if document in case.documents]

    def _record(self, case_id: str) -> Location:
        return self._root / f"records/{case_id}.json"

    def _files(self, case_id: str) -> Location:
        return self._root / f"files/{case_id}"
