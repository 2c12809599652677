"""The user's pages and pairs, read into memory. Nothing here needs Keras."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NoReturn

from screennet.errors import UsageError
from screennet.imaging.arrays import Pixels
from screennet.learning.captures.store import CapturedTile
from screennet.learning.pairs import Pair, match_pairs, read_pair
from screennet.marking.source_pages import pages_of
from screennet.marks.canvas import MOST_ELONGATION, canvases_for
from screennet.runtime.digests import digest
from screennet.storage import Source

# A canvas takes about 7 MB, and a pair twice that at most. A larger set is sampled.
MOST_PAGES = 600
MOST_PAIRS = 150
# With many documents, one long one must not crowd out the rest.
LEAST_PAGES_EACH = 4

Skip = Callable[[str], None]


@dataclass(frozen=True)
class Examples:
    pages: Sequence[Pixels]
    """Each drawn on its canvas."""
    pairs: Sequence[Pair]
    captured: Sequence[CapturedTile] = ()
    leaked_documents: Sequence[str] = ()
    """Those whose issued copies are among the captures."""

    @cached_property
    def id(self) -> str:
        images = [*self.pages, *(x for pair in self.pairs for x in (pair.clean, pair.photo))]
        images += [tile.seen for tile in self.captured]
        return digest("".join(sorted(digest(image.tobytes()) for image in images)).encode())


def refuse(problem: str) -> NoReturn:
    raise UsageError(problem)


def read_examples(
    pages: Sequence[Source], pairs: Sequence[Source], skip: Skip = refuse
) -> Examples:
    return Examples(list(read_pages(pages, skip)), list(read_pairs(pairs, skip)))


def read_pages(sources: Sequence[Source], skip: Skip) -> Iterator[Pixels]:
    """Yield canvases. The sample goes by name, so it stays much the same as the set grows."""
    each = max(LEAST_PAGES_EACH, MOST_PAGES // max(len(sources), 1))
    shuffled = sorted(sources, key=_rank)
    return islice((page for x in shuffled for page in _canvases(x, each, skip)), MOST_PAGES)


def read_pairs(sources: Sequence[Source], skip: Skip) -> Iterator[Pair]:
    for halves in sorted(match_pairs(sources, skip), key=lambda pair: _rank(pair[0]))[:MOST_PAIRS]:
        try:
            pair = read_pair(*halves)
        except UsageError as error:
            skip(str(error))
        else:
            yield pair


def _rank(source: Source) -> str:
    return digest(source.relative.encode(errors="surrogateescape"))


def _canvases(source: Source, most: int, skip: Skip) -> Iterator[Pixels]:
    try:
        with closing(pages_of(source)) as pages:
            for page in islice(pages, most):
                if max(page.shape[:2]) > MOST_ELONGATION * min(page.shape[:2]):
                    raise UsageError(
                        f"{source.name}: a page is too long for its width; "
                        "cut it up, or leave it out"
                    )
                yield canvases_for(*page.shape[1::-1])[0].draw(page)
    except UsageError as error:
        skip(str(error))
