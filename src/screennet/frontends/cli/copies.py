"""`screennet mark` and `screennet trace`."""

from typing import Annotated

import typer
from typer import Argument, Option

from screennet import api
from screennet.frontends.cli.output import complain, counted, progress_bar, say, say_json
from screennet.marking.options import MarkOptions
from screennet.runtime.allocator import reuse_freed_memory
from screennet.tracing.verdict import Verdict

Password = Annotated[
    str | None, Option(envvar="SCREENNET_PASSWORD", help="The password of protected PDFs.")
]
Document = Annotated[
    str | None, Option(metavar="SOURCE", help="Search only this original: its file, path or hash.")
]
Page = Annotated[int | None, Option(help="Search only this page of the document.")]
Corners = Annotated[
    str | None,
    Option(metavar="'X,Y X,Y X,Y X,Y'", help="The page's corners, in the leak's pixels."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
KeepText = Annotated[
    bool, Option("--keep-text/--drop-text", help="Keep a PDF's text, which can be copied out.")
]
Flatten = Annotated[
    bool, Option("--flatten", help="Make every page of a PDF a picture, even a typeset one.")
]
Ink = Annotated[bool, Option(help="Also mark the strokes' weight, which survives a scanner app.")]
Style = Annotated[
    str, Option(help="What white paper becomes: paper, aged, none, or like this image file.")
]
Strength = Annotated[float, Option(help="The mark's depth, from 0.75 to 3.")]
Renderer = Annotated[str, Option(help="What draws PDF pages: pymupdf or poppler.")]
Notice = Annotated[
    str, Option(metavar="TEXT", help="Print this on each page, with the recipient and the date.")
]


def mark(
    sources: Annotated[list[str], Argument(help="Files, folders or s3:// prefixes.")],
    out: Annotated[str, Option(metavar="DEST", help="Copies go to DEST/<recipient>/.")],
    to: Annotated[list[str] | None, Option(metavar="ID", help="A recipient. Repeat it.")] = None,
    recipients: Annotated[
        str | None,
        Option(metavar="FILE", help="A text, CSV or .xlsx list. It may pair ids and documents."),
    ] = None,
    password: Password = None,
    keep_text: KeepText = MarkOptions.keep_text,
    flatten: Flatten = MarkOptions.flatten,
    ink: Ink = MarkOptions.ink,
    style: Style = MarkOptions.style,
    strength: Strength = MarkOptions.strength,
    renderer: Renderer = MarkOptions.renderer,
    pass_on: Annotated[
        bool, Option("--pass-on", help="Mark a copy that came back, and record its lineage.")
    ] = MarkOptions.pass_on,
    notice: Notice = MarkOptions.notice,
    json: Json = False,
) -> None:
    """Write a marked copy of each document for each recipient.

    Exits 0 when all is done, 1 when some documents failed, and 2 when it could not start.
    """
    reuse_freed_memory()
    with progress_bar("Marking") as progress:
        result = api.mark(
            sources,
            out=out,
            to=to or (),
            recipients=recipients,
            password=password,
            keep_text=keep_text,
            flatten=flatten,
            ink=ink,
            style=style,
            strength=strength,
            renderer=renderer,
            pass_on=pass_on,
            notice=notice,
            progress=progress,
        )
    for warning in result.warnings:
        page = f", page {warning.page}" if warning.page else ""
        complain(f"warning: {warning.source}{page}: {warning.message}")
    for failure in result.failures:
        complain(f"error: {failure.source}: {failure.error}")
    if json:
        say_json(result)
    else:
        for name in result.skipped:
            complain(f"skipped: {name}")
        count, failed = len(result.copies), len({failure.source for failure in result.failures})
        summary = f"{count} {'copy' if count == 1 else 'copies'} in {out}"
        if result.skipped:
            summary += f"; {counted(len(result.skipped), 'stray file')} skipped"
        say(summary + (f"; {counted(failed, 'document')} failed" if failed else ""))
    raise typer.Exit(1 if result.failures else 0)


def trace(
    leaks: Annotated[list[str], Argument(help="Photos, screenshots, leaked files, or folders.")],
    together: Annotated[
        bool, Option("--together", help="The files show one leak: give one verdict on all.")
    ] = False,
    document: Document = None,
    page: Page = None,
    corners: Corners = None,
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Write the evidence as one page.")
    ] = None,
    case: Annotated[str, Option(metavar="NAME", help="For the ledger and the report.")] = "",
    examiner: Annotated[str, Option(metavar="NAME", help="Likewise: who examines it.")] = "",
    note: Annotated[str, Option(metavar="TEXT", help="Likewise: the examiner's note.")] = "",
    password: Password = None,
    json: Json = False,
) -> None:
    """Name the copy that each leak came from.

    Exits 0 when all leaks are identified, 2 on any error, and otherwise 1.
    """
    from screennet.tracing.hints import parse_corners

    reuse_freed_memory()
    with progress_bar("Tracing") as progress:
        verdicts = api.trace(
            leaks,
            together=together,
            document=document,
            page=page,
            corners=None if corners is None else parse_corners(corners),
            report=report,
            case=case,
            examiner=examiner,
            note=note,
            password=password,
            progress=progress,
        )
    for verdict in verdicts:
        if verdict.error:
            complain(f"error: {verdict.leak}: {verdict.error}")
        if json:
            say_json(verdict)
        elif not verdict.error:
            describe(verdict)
    outcomes = {verdict.verdict for verdict in verdicts}
    raise typer.Exit(2 if "error" in outcomes else 0 if outcomes == {"identified"} else 1)


def describe(verdict: Verdict) -> None:
    say(f"{verdict.leak}: {verdict.verdict}")
    if verdict.step:
        say(f"  stopped at `{verdict.step}`: {verdict.reason}")
    elif verdict.reason:
        say(f"  {verdict.reason}")
    for document in dict.fromkeys(found.document for found in verdict.pages):
        numbers = [str(found.page) for found in verdict.pages if found.document == document]
        say(f"  {document}, page{'s' * (len(numbers) > 1)} {', '.join(numbers)}")
        for copy in verdict.recipients:
            if copy.document == document:
                figures = f"score {copy.score:.1f}, error bound {copy.error_bound:.1e}"
                say(f"    the copy issued to {copy.id} ({figures})")
