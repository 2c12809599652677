"""The verdict and the report of each leak that a bulk run has traced, in the store."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from screennet.installation.opening import Records
from screennet.storage import Location


class TracedLeaks:
    """A `key` stands for one version of one file, with one set of hints."""

    def __init__(self, records: Records) -> None:
        self._ledger, self._root = records.ledger, records.store.root / "traces"

    def keys(self) -> set[str]:
        return {file.relative.removesuffix(".json") for file in (self._root / "verdicts").files()}

    def get(self, key: str) -> dict[str, Any] | None:
        """Return the `verdict`, and the `run` that gave it."""
        try:
            return dict(json.loads((self._root / f"verdicts/{key}.json").read()))
        except FileNotFoundError:
            return None

    def report(self, key: str) -> Location:
        return self._root / f"reports/{key}.html"

    def put(
        self, key: str, run: str, verdict: Mapping[str, Any], report: bytes, shown: Collection[str]
    ) -> None:
        """`shown` are the documents whose pages the report may show."""
        for document in shown:  # first, so that a purge finds the report even after a crash
            (self._root / f"showing/{document}/{key}").write(b"")
        self.report(key).write(report)
        if not all(map(self._ledger.lookup.page_numbers, shown)):  # purged during the trace
            self.report(key).write(b"")
        record = json.dumps({"run": run, "verdict": verdict})
        (self._root / f"verdicts/{key}.json").write(record.encode())

    def erase_reports(self, document: str) -> None:
        """Empty those that show a document. A restore would put back a file that was deleted."""
        for file in (self._root / f"showing/{document}").files():
            if not file.problem:
                self.report(file.relative).write(b"")
