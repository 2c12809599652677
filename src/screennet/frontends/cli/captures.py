"""`screennet captures`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from typer import Argument, Option, Typer

from screennet.frontends.cli.copies import Corners, Document, Page, Password
from screennet.frontends.cli.output import complain, counted, progress_bar, say

if TYPE_CHECKING:
    from screennet.learning.captures.store import Capture
    from screennet.learning.captures.taking import Taken

captures = Typer(help="Photos of known copies, for retraining to learn from.", no_args_is_help=True)


@captures.command()
def add(
    leaks: Annotated[list[str], Argument(help="Photos that name a copy, or folders of them.")],
    document: Document = None,
    page: Page = None,
    corners: Corners = None,
    password: Password = None,
) -> None:
    """Trace leaks, and keep those that name a copy. Exits 1 if any could not be kept."""
    from screennet.installation.opening import Access, open_installation
    from screennet.learning.captures.store import CaptureStore
    from screennet.learning.captures.taking import CaptureTaker
    from screennet.runtime.threads import using_cores
    from screennet.settings import Settings
    from screennet.storage import find_sources
    from screennet.tracing.hints import Hints, parse_corners

    settings = Settings.read()
    hints = Hints(document, page, None if corners is None else parse_corners(corners))
    with open_installation(settings, Access.EXISTING) as installation, using_cores(settings.cores):
        photos = find_sources([installation.storage.at(leak) for leak in leaks])
        store = CaptureStore(installation)
        with progress_bar("Tracing") as progress:
            taker = CaptureTaker(installation, store, is_leak=True)
            taken = list(taker.take(photos, hints, password, progress))
        finish(taken, store.all())


@captures.command("list")
def list_captures(
    as_lines: Annotated[bool, Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """List each capture, and whether retraining learns from it or is judged on it."""
    from screennet.installation.promotions import open_releases
    from screennet.learning.captures.store import CaptureStore
    from screennet.settings import Settings

    with open_releases(Settings.read()) as records:
        found = sorted(CaptureStore(records).all(), key=lambda capture: capture.photo)
    for capture in found:
        if as_lines:
            names = "id", "photo", "document", "is_leak", "is_held_out"
            typer.echo(json.dumps({name: getattr(capture, name) for name in names}))
        else:
            say(_line(capture))
    if not as_lines:
        say(_summary(found))


@captures.command()
def remove(ids: Annotated[list[str], Argument(help="As `screennet captures list` shows.")]) -> None:
    """Delete captures. A release that has learned from them stays as it is."""
    from screennet.installation.promotions import open_releases
    from screennet.learning.captures.store import CaptureStore
    from screennet.settings import Settings

    with open_releases(Settings.read()) as records:
        say(f"Removed {counted(len(CaptureStore(records).remove(ids)), 'capture')}.")


def finish(taken: Sequence["Taken"], everything: Sequence["Capture"]) -> NoReturn:
    for one in taken:
        if one.problem:
            complain(f"error: {one.photo}: {one.problem.removeprefix(f'{one.photo}: ')}")
        for capture in one.captures:
            say(_line(capture))
    say(_summary(everything))
    raise typer.Exit(1 if any(one.problem for one in taken) else 0)


def _line(capture: "Capture") -> str:
    return f"{capture.id}  {'held out' if capture.is_held_out else 'to learn'}  {capture.photo}"


def _summary(found: Sequence["Capture"]) -> str:
    from screennet.learning.captures.store import HELD_OUT_ONE_IN
    from screennet.learning.retraining.comparison import LEAST_PAGES

    pages = len({capture.words for capture in found})
    held_out = len({capture.words for capture in found if capture.is_held_out})
    text = f"{counted(len(found), 'capture')} of {counted(pages, 'page')}, {held_out} held out."
    if held_out < LEAST_PAGES:
        text += f" Showing a gain on them takes {LEAST_PAGES * HELD_OUT_ONE_IN} different pages."
    return text
