"""`screennet pair`."""

from typing import Annotated

import typer
from typer import Argument, Option

from screennet.frontends.cli.output import complain, say


def pair(
    shown: Annotated[str, Argument(help="The image or PDF that was on the screen, or printed.")],
    photos: Annotated[list[str], Argument(help="Photos of it, or folders of them.")],
    out: Annotated[str, Option(metavar="FOLDER", help="A folder or s3:// prefix of pairs.")],
    page: Annotated[int, Option(min=1, help="Which of its pages.")] = 1,
    printed: Annotated[bool, Option("--printed", help="The photos are of printouts.")] = False,
) -> None:
    """Align your own photos of a screen or a printout with what it showed, to train on.

    Exits 0 when each photo gave a pair, 1 when some did not, and 2 when it could not start.
    """
    from screennet.errors import DocumentError, UsageError
    from screennet.learning.pairs import align_pair, write_pair
    from screennet.marking.source_pages import page_of
    from screennet.runtime.threads import using_cores
    from screennet.storage import Storage, find_sources

    storage = Storage()
    original, *others = find_sources([storage.at(shown)])
    if others:
        raise UsageError(f"{shown} is a folder; give the one document that was photographed")
    pixels, folder, failures = page_of(original, page), storage.at(out), 0
    sources = find_sources([storage.at(photo) for photo in photos])
    for photo in (source for source in sources if source != original):
        try:
            with using_cores():
                aligned = align_pair(pixels, page_of(photo), is_printed=printed)
            say(write_pair(aligned, photo, folder).name)
        except (DocumentError, UsageError) as error:
            complain(f"error: {photo.name}: {str(error).removeprefix(f'{photo.name}: ')}")
            failures += 1
    raise typer.Exit(1 if failures else 0)
