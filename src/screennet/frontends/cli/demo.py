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
    """Mark a sample for three recipients, simulate a photo of one copy, and trace it.

    The demo keeps its own key and ledger in its folder, and leaves yours alone.
    """
    from PIL import Image

    from screennet.camera import photograph
    from screennet.documents import open_document
    from screennet.simulation.sample import write_sample

    sample, photo, home = out / "sample.pdf", out / "photo.jpg", out / "home"
    if out.exists() and any(out.iterdir()) and not (sample.exists() and home.exists()):
        raise UsageError(f"{out} holds other files; choose another folder with --out")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_sample(sample)
    with progress_bar("Marking") as progress:
        result = api.mark(sample, to=RECIPIENTS, out=out / "copies", home=home, progress=progress)
    for failure in result.failures:
        raise ScreenNetError(f"{failure.source}: {failure.error}")
    say(f"Marked {sample} for {', '.join(RECIPIENTS)}.")

    for name, path in (("original", sample), ("copy", out / "copies" / LEAKED / sample.name)):
        with open_document(path) as document:
            page = next(document.pages()).pixels
        Image.fromarray(page).save(out / f"{name}.png")
    photo.write_bytes(photograph(page))
    say(f"Simulated a phone photo of {LEAKED}'s copy on a monitor. Tracing it:")
    [verdict] = api.trace(photo, home=home, report=out / "report.html")
    describe(verdict)

    say(f"The files are in {out.resolve()}:")
    say("  original.png  page 1, unmarked")
    say(f"  copy.png      page 1 of {LEAKED}'s copy")
    say("  photo.jpg     the simulated photo")
    say("  report.html   the investigator's report on it")
    raise typer.Exit(0 if [copy.id for copy in verdict.recipients] == [LEAKED] else 1)
