"""The two calls that the command line and Python programs share.

Each imports its machinery when called, so that importing the package is quick and training needs
none of it.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from screennet.errors import UsageError
from screennet.marking.options import MarkOptions
from screennet.marking.result import MarkResult, MarkWarning
from screennet.runtime.progress import Progress, silent
from screennet.tracing.verdict import Verdict

Location = str | os.PathLike[str]


def mark(
    sources: Location | Iterable[Location],
    *,
    out: Location,
    to: str | Iterable[str] = (),
    recipients: Location | None = None,
    password: str | None = None,
    keep_text: bool = MarkOptions.keep_text,
    flatten: bool = MarkOptions.flatten,
    ink: bool = MarkOptions.ink,
    style: Location = MarkOptions.style,
    strength: float = MarkOptions.strength,
    renderer: str = MarkOptions.renderer,
    pass_on: bool = MarkOptions.pass_on,
    notice: str = MarkOptions.notice,
    home: Location | None = None,
    progress: Progress = silent,
) -> MarkResult:
    """Write a copy of each source for each recipient, to `out/<recipient>/<path below source>`.

    Locations are paths or `s3://` URLs. Recipients are the ids in `to` and those in the file
    `recipients`. `style` is "paper", "aged", "none" or a picture of paper, and `renderer`
    "pymupdf" or "poppler". `flatten` makes every page of a PDF a picture. `pass_on` marks a copy
    that came back, and records its lineage. `notice` is printed on each page, with the recipient
    and the date. `home` names a whole installation, in place of the environment's. A document that
    cannot be marked is listed in `failures`; a run that cannot start raises `ScreenNetError`.
    """
    _start_reader()
    from screennet.installation.opening import Access, open_installation
    from screennet.installation.places import private_locations
    from screennet.marking.destination import check_destination, make_destination
    from screennet.marking.folder_run import FolderRun
    from screennet.marking.making import CopyMaker
    from screennet.marking.pinned import pin
    from screennet.marking.recipients.audience import Audience, Grant
    from screennet.marking.recipients.lists import read_recipients
    from screennet.runtime.leftovers import clearing_up
    from screennet.runtime.threads import using_cores
    from screennet.settings import Settings
    from screennet.storage import Storage, find_documents

    options = MarkOptions(
        keep_text=keep_text,
        flatten=flatten,
        ink=ink,
        style=os.fspath(style),
        strength=strength,
        renderer=renderer,
        pass_on=pass_on,
        notice=notice,
    ).validated()
    settings, storage = Settings.of(home), Storage()
    listing = storage.at(recipients) if recipients else None
    grants = [Grant(typed) for typed in ([to] if isinstance(to, str) else to)]
    audience = Audience(grants + (read_recipients(listing) if listing else []))
    folders, destination = [storage.at(source) for source in _several(sources)], storage.at(out)
    found, skipped = find_documents(folders, listing)
    if not found:
        names = ", ".join(folder.name for folder in folders)
        if skipped:
            raise UsageError(
                f"no documents in {names}; skipped: {', '.join(skipped)}; "
                "name a file by itself to have it tried"
            )
        raise UsageError(f"no files in {names or 'an empty list'}; check the path")
    check_destination(
        destination, folders, audience.recipients, private_locations(settings, storage)
    )
    make_destination(destination)

    with (
        clearing_up(),
        open_installation(settings, Access.CREATE, storage) as installation,
        using_cores(settings.cores, opencv_too=False),
    ):
        pinned = pin(installation)
        options = options.with_stored_style(storage.at, installation.store)
        maker = CopyMaker(installation, options, pinned, password)
        result = FolderRun(maker, destination).mark_sources(found, audience, progress)
    unmatched = [MarkWarning(listing.name, None, text) for text in audience.unmatched() if listing]
    return replace(result, warnings=(*result.warnings, *unmatched), skipped=tuple(skipped))


def trace(
    leaks: Location | Iterable[Location],
    *,
    together: bool = False,
    document: Location | None = None,
    page: int | None = None,
    corners: Sequence[tuple[float, float]] | None = None,
    report: Location | None = None,
    case: str = "",
    examiner: str = "",
    note: str = "",
    password: str | None = None,
    home: Location | None = None,
    progress: Progress = silent,
) -> list[Verdict]:
    """Return a verdict for each leak: a photo, a screenshot or a leaked file.

    With `together`, the files show one leak and share one verdict. `document`, `page` and the
    page's `corners` in the leak's pixels are hints. `report` is an HTML file to write. The ledger
    records each verdict with `case`, `examiner` and `note`, which the report shows too. A leak that
    cannot be read has the verdict `error`; a missing ledger or a wrong key raises `ScreenNetError`.
    """
    _start_reader()
    from screennet.installation.ledger.traces import Case
    from screennet.installation.opening import Access, open_installation
    from screennet.runtime.leftovers import clearing_up
    from screennet.runtime.threads import using_cores
    from screennet.settings import Settings
    from screennet.storage import Storage, find_sources
    from screennet.tracing.hints import Hints
    from screennet.tracing.job import Tracer

    settings, storage = Settings.of(home), Storage()
    hints = Hints(None if document is None else os.fspath(document), page, corners)
    locations = [storage.at(leak) for leak in _several(leaks)]
    with (
        clearing_up(),
        open_installation(settings, Access.EXISTING, storage) as installation,
        using_cores(settings.cores),
    ):
        sources = find_sources(locations)
        filed = Case(name=case, examiner=examiner, note=note)
        tracer = Tracer(
            installation, hints, password, case=filed, keeps_pictures=report is not None
        )
        findings = tracer.trace_all(sources, progress, together=together)
        if report is None:
            return [finding.verdict for finding in findings]
        from screennet.tracing.report import write_report

        return write_report(os.fspath(report), findings, hints, filed, installation)


def _start_reader() -> None:
    """Call this before the other imports, which take about as long as a reader does to start."""
    from screennet.documents.isolation.readers import start_reader_early

    start_reader_early()


def _several(locations: Location | Iterable[Location]) -> Iterable[Location]:
    return [locations] if isinstance(locations, str | os.PathLike) else locations
