"""The pictures that the console shows: previews of a leak, and thumbnails of marked pages."""

from collections.abc import Iterator
from itertools import islice

from screennet.documents.isolation.document import open_isolated
from screennet.imaging.pixels import resize
from screennet.installation.cases.records import KeptLeak, Preview
from screennet.installation.opening import Records
from screennet.storage import Source
from screennet.tracing.picture import as_jpeg, decoded, fitted

# Large enough to place a corner on, at a desk.
PREVIEW_SIDE = 1600
# As many as a video gives. A leaked book has more.
MOST_PREVIEWS = 12
# A thumbnail is unmarked, so it must not be worth leaking: ten-point type is three pixels high.
THUMBNAIL_SIDE = 240


def previews_of(
    leak: KeptLeak, source: Source, stall_seconds: float, password: str | None
) -> Iterator[tuple[Preview, bytes]]:
    """Decode a file as tracing does, so that a corner in a preview is that place in the trace."""
    with (
        source.fetch() as path,
        open_isolated(path, stall_seconds, password=password, for_copies=False) as document,
    ):
        for image in islice(document.pages(), MOST_PREVIEWS):
            height, width = image.pixels.shape[:2]
            preview = Preview(
                leak=leak.sha256,
                number=image.number,
                is_one_of_several=len(document.numbers) > 1,
                width=width,
                height=height,
            )
            yield preview, as_jpeg(fitted(image.pixels, PREVIEW_SIDE))


def thumbnail_of(records: Records, document: str, page: int) -> bytes | None:
    if not (image := records.ledger.lookup.page_image(document, page)):
        return None
    scale = THUMBNAIL_SIDE / max(image.width, image.height)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return as_jpeg(resize(decoded(records.store.get(image.address)), size))
