"""The two calls that the command line, the Airflow operator and Python programs share.

Each imports its machinery when called, so that importing the package is quick and training needs
none of it.
"""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from screennet.errors import UsageError
from screennet.mark.result import MarkResult
from screennet.progress import Progress, silent
from screennet.trace.verdict import Verdict

Location = str | os.PathLike[str]

# Weaker marks stop surviving photos; stronger ones are plain to see.
LEAST_STRENGTH, MOST_STRENGTH = 0.75, 3.0


def mark(
    sources: Location | Iterable[Location],
    *,
    out: Location,
    to: str | Iterable[str] = (),
    recipients: Location | None = None,
    password: str | None = None,
    keep_text: bool = True,
    strength: float = 1.0,
    home: Location | None = None,
    progress: Progress = silent,
) -> MarkResult:
    """Write a copy of each source for each recipient, to `out/<recipient>/<path below source>`.

    Recipients are the ids in `to` and those in the file `recipients`. A document that cannot be
    marked is listed in the result's `failures`; a run that cannot start raises `ScreenNetError`.
    """
    from screennet.documents.sources import find_sources
    from screennet.installation import open_installation
    from screennet.mark.destination import check_destination
    from screennet.mark.job import Marker, Order
    from screennet.mark.recipients import parse_recipients, read_recipients
    from screennet.mark.words import BITS
    from screennet.releases import Release
    from screennet.settings import Settings

    if not LEAST_STRENGTH <= strength <= MOST_STRENGTH:
        raise UsageError(f"the strength must be from {LEAST_STRENGTH} to {MOST_STRENGTH}")
    typed = [to] if isinstance(to, str) else list(to)
    everyone = parse_recipients(typed + (read_recipients(_path(recipients)) if recipients else []))
    settings, paths, out = Settings(), _paths(sources), _path(out)
    home = _path(home or settings.home)
    found = find_sources(paths)
    release = Release.open(_path(settings.release))
    if release.bits != BITS:
        raise UsageError(f"{settings.release} has words of {release.bits} bits; marks need {BITS}")
    check_destination(out, paths, everyone, home)

    with open_installation(home, create=True) as installation, _small_matrices():
        release.keep(installation.store)
        order = Order(everyone, out, release.id, strength, password, keep_text)
        return Marker(installation, order).mark_all(found, progress)


def trace(
    leaks: Location | Iterable[Location],
    *,
    document: Location | None = None,
    password: str | None = None,
    home: Location | None = None,
    progress: Progress = silent,
) -> list[Verdict]:
    """Return a verdict for each leak: a photo, a screenshot or a leaked file.

    `document` limits the search to one source. A leak that cannot be read has the verdict `error`;
    a missing ledger or a wrong key raises `ScreenNetError`.
    """
    from screennet.installation import open_installation
    from screennet.settings import Settings
    from screennet.trace.job import trace_leaks

    paths, only = _paths(leaks), _path(document) if document else None
    home = _path(home or Settings().home)
    with open_installation(home, create=False) as installation, _small_matrices():
        return trace_leaks(paths, installation, only, password, progress)


def _small_matrices() -> AbstractContextManager[object]:
    """Keep BLAS and OpenMP to one thread. Theirs spin, which costs 10x when a core is busy."""
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[object] = threadpool_limits(1)
    return limit


def _path(location: Location) -> Path:
    text = os.fspath(location)
    if not text:
        raise UsageError("a path is empty")
    if text.startswith("s3:/"):
        raise UsageError(f"{text}: only local files and folders are supported")
    return Path(os.path.expanduser(text))


def _paths(locations: Location | Iterable[Location]) -> list[Path]:
    several = [locations] if isinstance(locations, str | os.PathLike) else locations
    return [_path(location) for location in several]
