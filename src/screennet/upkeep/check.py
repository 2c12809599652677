"""Checking that the store holds, undamaged, all that the ledger's copies need."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from screennet.engines.release import Release
from screennet.installation.ledger.database import in_parts
from screennet.installation.opening import Records
from screennet.installation.private_store import FETCHED_AT_ONCE, PrivateStore
from screennet.marking.style.choice import address_of_sample
from screennet.runtime.digests import digest
from screennet.runtime.progress import Progress


@dataclass(frozen=True)
class Health:
    files: int
    problems: list[str]
    bad_segments: list[str]
    """Files of the page index. They are no loss, as they can be made again."""


def check(records: Records, progress: Progress) -> Health:
    ledger, store = records.ledger, records.store
    pages, others = ledger.history.reference_files(), dict(_other_files(records))
    segments = set(ledger.catalogue.segments().values())
    addresses, findings = [*others, *pages, *segments], {}
    with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
        for part in in_parts(addresses):
            for address, finding in zip(
                part, pool.map(lambda a: problem_with(store, a), part), strict=True
            ):
                findings[address] = finding
                progress(address, len(findings), len(addresses))

    def purpose(address: str) -> str:
        if address in others:
            return others[address]
        document, page = pages[address]
        return f"page {page} of {ledger.name_of(document)}"

    problems = [
        f"{store.location(address).name} is {finding}; it belongs to {purpose(address)}"
        for address, finding in findings.items()
        if finding and address not in segments
    ]
    problems += [
        f"{ledger.name_of(document)} was issued, but the ledger lacks its pages"
        for document in ledger.history.documents_without_pages()
    ]
    return Health(len(addresses), problems, [address for address in segments if findings[address]])


def problem_with(store: PrivateStore, address: str) -> str | None:
    """Read the whole file: S3's record of its hash is only what its writer claimed."""
    try:
        return None if digest(store.location(address).read()) == address else "damaged"
    except FileNotFoundError:
        return "missing"


def _other_files(records: Records) -> Iterator[tuple[str, str]]:
    for release in records.ledger.history.releases():
        yield release, f"release {release[:12]}"
        if not problem_with(records.store, release):
            for address in Release.load(records.store, release).hashes.values():
                yield address, f"release {release[:12]}"
    for style in records.ledger.history.styles():
        if sample := address_of_sample(style):
            yield sample, "a style's sample"
