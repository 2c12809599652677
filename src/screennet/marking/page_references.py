"""A document's references: the styled, unmarked pages against which its leaks are read."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from screennet.errors import InstallationError
from screennet.index.features import Features, for_reference
from screennet.installation.ledger import PageRecord, Reference
from screennet.installation.opening import Installation
from screennet.installation.private_store import FETCHED_AT_ONCE, PrivateStore, ScratchStore
from screennet.installation.references import image_standing_for, save_image
from screennet.marks.compose import StyledPage


class DraftReferences:
    """Keeps references in a scratch folder, so a document that fails leaves none in the store."""

    def __init__(self, installation: Installation, document: str, scratch: Path) -> None:
        self._store, self._document = installation.store, document
        self.files = ScratchStore(scratch)
        self._earlier: dict[int, list[PageRecord]] = defaultdict(list)
        for record in installation.ledger.catalogue.pages_of(document):
            self._earlier[record.number].append(record)

    def was_marked_before(self, number: int) -> bool:
        return bool(self._earlier[number])

    def add(
        self, number: int, styled: StyledPage, find_features: Callable[[], list[Features]]
    ) -> PageRecord:
        """Write a page's references.

        Finding features is half of a page's work, so a page that looks as it did in an earlier run
        keeps the references from that run.
        """
        typesetting = self.files.put(styled.typesetting.to_bytes()) if styled.typesetting else None
        for record in self._earlier[number]:
            is_alike = (record.width, record.height) == styled.size
            with suppress(InstallationError):  # a lost file is made again
                if is_alike and record.typesetting == typesetting and self._reuse(record, styled):
                    return record
        images = [save_image(self.files, layer) for layer in styled.layers]
        canvases = [layer.canvas for layer in styled.layers]
        features = [
            self.files.put(found.to_bytes())
            for found in map(for_reference, find_features(), canvases)
        ]
        references = tuple(map(Reference, canvases, images, features))
        return PageRecord(self._document, number, *styled.size, references, typesetting)

    def _reuse(self, record: PageRecord, styled: StyledPage) -> bool:
        """Fetch an earlier record's files if it has these images, but for an engine's rounding."""
        fetched = []
        for reference, layer in zip(record.references, styled.layers, strict=True):
            if not (image := image_standing_for(layer, reference, self._store)):
                return False
            fetched.append(image)
        fetched += (self._store.get(reference.features) for reference in record.references)
        for content in fetched:
            self.files.put(content)
        return True


def record_references(
    installation: Installation, pages: Sequence[PageRecord], drafts: PrivateStore
) -> None:
    """Copy the pages' references from `drafts` into the store, and enter them in the ledger."""
    addresses = {address for page in pages for address in page.files}

    def store_file(address: str) -> None:
        if not installation.store.has(address):
            installation.store.mend(drafts.get(address))

    def store_files() -> None:
        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:  # these wait for a disk or S3
            list(pool.map(store_file, addresses))

    store_files()
    installation.ledger.catalogue.add(pages)
    # Until the ledger had these pages, purging another document could delete a file that the two
    # share. So store whatever has gone.
    store_files()
