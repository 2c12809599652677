"""A run's own files, in the store. They name documents and recipients, so they are private."""

import json
import os
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from screennet.errors import UsageError
from screennet.installation.ledger.bulk_progress import short_hash
from screennet.installation.private_store import PrivateStore
from screennet.storage import Location, Source, Storage

PLAN = "plan.json"


class Run:
    def __init__(self, store: PrivateStore, name: str) -> None:
        self.name = name
        self.slug = f"{re.sub(r'[^A-Za-z0-9_-]+', '-', name)[:120]}-{short_hash(name)[:8]}"
        self.folder = store.root / f"runs/{self.slug}"

    def write(self, name: str, content: object) -> Location:
        location = self.folder / name
        location.write(json.dumps(content, indent=1).encode() + b"\n")
        return location

    def read(self, name: str) -> Any:
        return json.loads((self.folder / name).read())

    def write_batches(self, plan_id: str, batches: Iterable[object]) -> list[str]:
        names = []
        for number, batch in enumerate(batches, 1):
            names.append(f"{plan_id}/{number}")
            self.write(f"{names[-1]}.json", batch)
        return names

    def batch(self, name: str) -> Any:
        return self.read(f"{name}.json")

    def finish(self, batch: str, result: object) -> None:
        self.write(f"{batch}.done.json", result)

    def result(self, batch: str) -> Any | None:
        try:
            return self.read(f"{batch}.done.json")
        except FileNotFoundError:
            return None


def shared_location(typed: str, storage: Storage) -> Location:
    """Take a location from a form. A relative path would be another place on each worker."""
    text = typed.strip()
    if not (os.path.isabs(text) or "://" in text):
        raise UsageError(f"{text!r} must start with s3://, or be an absolute path on every worker")
    return storage.at(text)


def new_plan_id() -> str:
    return secrets.token_hex(4)


def split(weights: Sequence[int], size: int, most: int) -> list[slice]:
    """Cut items into batches that weigh about `size`, or more if there would be over `most`."""
    size = max(size, -(-sum(weights) // most))
    batches, start, weight = [], 0, 0
    for end, more in enumerate(weights, 1):
        weight += more
        if weight >= size or end == len(weights):
            batches.append(slice(start, end))
            start, weight = end, 0
    return batches


def source_as_json(source: Source) -> dict[str, Any]:
    return {
        "address": source.location.address,
        "relative": source.relative,
        "version": source.version,
        "problem": source.problem,
    }


def source_from_json(fields: Mapping[str, Any], storage: Storage) -> Source:
    location = storage.at(fields["address"])
    return Source(location, fields["relative"], fields["version"], fields["problem"])
