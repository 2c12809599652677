"""`screennet evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from screennet.frontends.cli.models import Pairs
from screennet.frontends.cli.output import needing_extra, progress_bar, say


def evaluate(
    pages: Annotated[list[str], Argument(help="Test pages, which the release never trained on.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the report goes.")] = Path(
        "evaluation"
    ),
    release: Annotated[
        str | None, Option(help="A release's folder or id. By default, the one that marks.")
    ] = None,
    pairs: Pairs = None,
    camera: Annotated[
        Path | None, Option(metavar="SCRIPT.py", help="A simulator to run in place of our own.")
    ] = None,
    scene: Annotated[
        list[str] | None, Option(help="Photograph only this scene, such as 40cm. Repeat it.")
    ] = None,
    style: Annotated[str, Option(help="paper, aged, none, or an image file.")] = "paper",
    strength: Annotated[
        float | None, Option(help="By default, the most that keeps 38 dB and SSIM 0.97.")
    ] = None,
    as_copies: Annotated[
        bool, Option("--as-copies", help="Mark as copies are, with no regard for a blind reader.")
    ] = False,
) -> None:
    """Write the paper's tables and figures for a release, with the paper's numbers beside them."""
    from screennet.installation.promotions import release_to_examine
    from screennet.learning.evaluation.cameras import SCENES
    from screennet.learning.training.examples import read_examples
    from screennet.marking.style.choice import sample_typed
    from screennet.runtime.threads import using_cores
    from screennet.settings import Settings
    from screennet.storage import Storage, find_sources

    with needing_extra("train"):
        from screennet.learning.evaluation import run

    storage = Storage()
    conditions = run.Conditions(
        sample=sample_typed(style, storage.at),
        scenes=scene or list(SCENES),
        camera=camera,
        strength=strength,
        as_copies=as_copies,
    )
    chosen = release_to_examine(Settings.read(), release)
    page_files = find_sources([storage.at(folder) for folder in pages])
    examples = read_examples(page_files, find_sources([storage.at(pairs)]) if pairs else [])
    with progress_bar("Evaluating") as progress, using_cores():
        results = run.evaluate(chosen, examples, out, conditions, progress)
    say(f"Strength {results.strength:g}: {results.psnr:.2f} dB, SSIM {results.ssim:.4f}")
    for name, accuracy in results.accuracy.items():
        say(f"{name:26}{accuracy.mean:.4f}")
    say(f"The photos are simulated. The report is {out / run.REPORT_FILE}")
