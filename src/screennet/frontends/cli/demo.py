"""`screennet demo`."""

from pathlib import Path
from typing import Annotated

import typer

from screennet import api
from screennet.errors import ScreenNetError, UsageError
from screennet.frontends.cli.copies import describe
from screennet.frontends.cli.output import progress_bar, say

RECIPIENTS = ("alice", "bob", "carol")
LEAKED = "bob"


def demo(
    out: Annotated[Path, typer.Option(help="A folder for the demo's files.")] = Path("demo"),
) -> None:
    """Mark a typeset PDF and a scan for three recipients, and trace a simulated photo of each.

    The demo keeps its own key and ledger in its folder, and leaves yours alone.
    """
    from screennet.simulation.sample import write_sample, write_scan

    sample, scan, home = out / "sample.pdf", out / "scan.jpg", out / "home"
    if out.exists() and any(out.iterdir()) and not (sample.exists() and home.exists()):
        raise UsageError(f"{out} holds other files; choose another folder with --out")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_sample(sample)
    write_scan(scan)
    with progress_bar("Marking") as progress:
        result = api.mark(
            [sample, scan], to=RECIPIENTS, out=out / "copies", home=home, progress=progress
        )
    for failure in result.failures:
        raise ScreenNetError(f"{failure.source}: {failure.error}")
    say(f"Marked {sample} and {scan} for {', '.join(RECIPIENTS)}.")

    say("")
    say(f"The PDF stays text, with its letters moved. A simulated photo of {LEAKED}'s copy:")
    named = [_leak_and_trace(sample, home, prefix="")]
    say("")
    say(f"The scan went through the networks. A simulated photo of {LEAKED}'s copy:")
    named.append(_leak_and_trace(scan, home, prefix="scan-"))

    say("")
    say(f"The files are in {out.resolve()}. Those of the scan begin with scan-.")
    say("  original.png  page 1, unmarked")
    say(f"  copy.png      page 1 of {LEAKED}'s copy")
    say("  photo.jpg     the simulated photo")
    say("  report.html   the investigator's report on it")
    raise typer.Exit(0 if named == [[LEAKED]] * 2 else 1)


def _leak_and_trace(source: Path, home: Path, prefix: str) -> list[str]:
    """Photograph one copy of a source, print the verdict, and return the recipients it names."""
    from PIL import Image

    from screennet.camera import photograph
    from screennet.documents import open_document

    out = source.parent
    for name, path in (("original", source), ("copy", out / "copies" / LEAKED / source.name)):
        with open_document(path, for_copies=False) as document:
            page = next(document.pages()).pixels
        Image.fromarray(page).save(out / f"{prefix}{name}.png")
    photo = out / f"{prefix}photo.jpg"
    photo.write_bytes(photograph(page))
    [verdict] = api.trace(photo, home=home, report=out / f"{prefix}report.html")
    describe(verdict)
    return [copy.id for copy in verdict.recipients]
