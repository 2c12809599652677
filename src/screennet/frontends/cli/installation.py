"""`screennet init` and `screennet release`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from screennet.errors import ServiceError
from screennet.frontends.cli.output import complain, say

if TYPE_CHECKING:
    from screennet.installation.opening import Records

WATCH_SECONDS = 5

release = Typer(help="Choose the release for new copies, and serve it.", no_args_is_help=True)


def init() -> None:
    """Make the installation, or bring it up to this version. Running it again does no harm."""
    from screennet.index.segment_store import SegmentStore
    from screennet.installation.opening import KEY_FILE, Access, open_installation
    from screennet.installation.promotions import current_release
    from screennet.settings import Settings

    settings = Settings.read()
    with open_installation(settings, Access.UPGRADE) as installation:
        current = current_release(installation, upgrade=True)
        SegmentStore(installation, settings.cache).update()
        origin = "SCREENNET_KEY" if settings.key else settings.home / KEY_FILE
        say(f"ledger   {installation.ledger.name}")
        say(f"store    {installation.store.root.name}")
        say(f"key      {installation.keys.current.id}, from {origin}")
        say(f"release  {current.id[:12]}")
    say("No copy can be traced without the first three. `screennet ledger backup` saves them.")


@release.command("list")
def list_releases() -> None:
    """List each promotion: its version on the model server, its release and its time."""
    from screennet.installation.promotions import served_releases

    with _records() as records:
        history, served = records.ledger.promotions(), served_releases(records)
    for p in history:
        role = "current" if p is history[-1] else "served" if p.version in served else ""
        say(f"{p.version:4}  {p.release[:12]}  {p.created_at:%Y-%m-%d %H:%M %Z}  {role}".rstrip())


@release.command()
def promote(
    release: Annotated[str, Argument(help="A release's folder, or the id of an earlier one.")],
) -> None:
    """Mark new copies with this release. No copy already issued is made again."""
    from screennet.installation import promotions

    with _records() as records:
        promotion = promotions.promote(records, release)
    say(f"Release {promotion.release[:12]} is current, as version {promotion.version}")


@release.command()
def rollback() -> None:
    """Go back to the release that the current one replaced."""
    from screennet.installation.promotions import roll_back

    with _records() as records:
        promotion = roll_back(records)
    say(f"Release {promotion.release[:12]} is current, as version {promotion.version}")


@release.command()
def sync(
    folder: Annotated[Path, Argument(help="The model's base path on the model server.")],
    watch: Annotated[bool, Option("--watch", help="Keep doing so, every few seconds.")] = False,
) -> None:
    """Put the current, previous and in-use releases where TensorFlow Serving loads them."""
    from screennet.installation.promotions import served_releases
    from screennet.learning.model_server import versions

    with _records() as records:
        while True:
            try:
                for change in versions.sync(folder, served_releases(records)):
                    say(change)
            except ServiceError as error:
                if not watch:
                    raise
                complain(f"warning: {error}")
            if not watch:
                return
            time.sleep(WATCH_SECONDS)


@contextmanager
def _records() -> Iterator["Records"]:
    from screennet.installation.promotions import open_releases
    from screennet.settings import Settings

    with open_releases(Settings.read()) as records:
        yield records
