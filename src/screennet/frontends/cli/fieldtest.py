"""`screennet fieldtest`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option, Typer

from screennet import api
from screennet.frontends.cli import captures
from screennet.frontends.cli.output import complain, counted, progress_bar, say

fieldtest = Typer(help="Try ScreenNet on your own screens and printers.", no_args_is_help=True)


@fieldtest.command()
def make(
    folder: Annotated[Path, Argument(help="A new folder.")],
    documents: Annotated[list[str] | None, Argument(help="Your own, as further sheets.")] = None,
) -> None:
    """Make marked sheets to photograph, with the current release. Your ledger does not get them.

    Exits 1 if one of your documents could not be marked.
    """
    from screennet.installation.promotions import release_to_examine
    from screennet.learning.fieldtest.kit import RECIPIENT, Kit
    from screennet.settings import Settings

    kit = Kit.new(folder, release_to_examine(Settings.read(), None))
    with progress_bar("Marking") as progress:
        sources = [*kit.write_sources(), *(documents or ())]
        result = api.mark(sources, to=RECIPIENT, out=kit.sheets, home=kit.home, progress=progress)
    for failure in result.failures:
        complain(f"error: {failure.source}: {failure.error}")
    say(f"{counted(len(result.copies), 'sheet')} in {kit.sheets / RECIPIENT}")
    say(f"Follow instructions.pdf there, and put your photos in {kit.photos}")
    raise typer.Exit(1 if result.failures else 0)


@fieldtest.command()
def read(
    folder: Annotated[Path, Argument(help="The field test's folder.")],
    recipients: Annotated[int, Option(min=1, help="How many a document would go to.")] = 1000,
    as_lines: Annotated[bool, Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Give the margin of each photo. Exits 0 if all would name their copies, and otherwise 1."""
    from screennet.learning.fieldtest.kit import Kit
    from screennet.learning.fieldtest.margins import margins_of

    with progress_bar("Tracing") as progress:
        margins = list(margins_of(Kit.open(folder), recipients, progress))
    passed = sum(one.passes for one in margins)
    for one in margins:
        if as_lines:
            typer.echo(json.dumps(asdict(one)))
        elif one.problem:
            say(f"{one.photo}: {one.problem}")
        else:
            say(f"{one.photo}: margin {one.margin:+.1f} (score {one.score:.1f}, {one.sheet})")
    if not as_lines:
        among = counted(recipients, "recipient")
        say(f"{passed} of {counted(len(margins), 'photo')} would name the copy among {among}.")
    raise typer.Exit(0 if passed == len(margins) else 1)


@fieldtest.command()
def add(folder: Annotated[Path, Argument(help="The field test's folder.")]) -> None:
    """Add its photos to your installation's captures, which retraining learns from.

    Exits 1 if any could not be added.
    """
    from screennet.installation.promotions import open_releases
    from screennet.learning.captures.store import CaptureStore
    from screennet.learning.captures.taking import CaptureTaker
    from screennet.learning.fieldtest.kit import Kit
    from screennet.settings import Settings
    from screennet.tracing.hints import Hints

    kit = Kit.open(folder)
    photos = kit.photo_files()
    with open_releases(Settings.read()) as records, kit.installation() as issuer:
        store = CaptureStore(records)
        with progress_bar("Tracing") as progress:
            taker = CaptureTaker(issuer, store, is_leak=False)
            taken = list(taker.take(photos, Hints(), None, progress))
        captures.finish(taken, store.all())
