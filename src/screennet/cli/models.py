"""`screennet train` and `screennet export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from screennet.cli.output import needing_extra, say


def train(
    pages: Annotated[list[Path], Argument(help="Files or folders of pages to train on.")],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder. A run there resumes.")],
    preset: Annotated[str, Option(help="A shipped preset's name, or a .toml file.")] = "compact",
    steps: Annotated[int | None, Option(min=1, help="Overrides the preset.")] = None,
    batch: Annotated[int | None, Option(min=1, help="Overrides the preset.")] = None,
    start_from: Annotated[
        Path | None, Option(metavar="FOLDER", help="A release or run whose weights to start from.")
    ] = None,
    mixed_precision: Annotated[bool, Option(help="Convolve in bfloat16, for GPUs.")] = False,
) -> None:
    """Train the encoder and the decoders, on TensorFlow or on JAX as KERAS_BACKEND says."""
    with needing_extra("train"):
        from screennet.training import fit
        from screennet.training.preset import load_preset

    chosen = load_preset(preset)
    chosen = replace(chosen, steps=steps or chosen.steps, batch=batch or chosen.batch)
    fit.train(pages, out, chosen, start_from=start_from, mixed_precision=mixed_precision)
    say(f"The weights are in {out}. `screennet export` makes a release of them.")


def export(
    run: Annotated[Path, Argument(help="A folder that `screennet train` wrote.")],
    out: Annotated[Path, Option(metavar="RELEASE", help="A new folder.")],
) -> None:
    """Make a release of a run's weights. `screennet release promote` puts it to use."""
    with needing_extra("train"):
        from screennet.training import export as exporting

    say(f"Release {exporting.export(run, out).id[:12]} is in {out}")
