"""`screennet train`, `export`, `fetch` and `retrain`."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from screennet.frontends.cli.output import complain, needing_extra, say

Preset = Annotated[str, Option(help="compact, paper, or a .toml file.")]
Pairs = Annotated[
    str | None, Option(metavar="FOLDER", help="Pairs, as `screennet pair` writes them.")
]
KeepEncoder = Annotated[
    bool | None,
    Option("--keep-encoder", help="Train only the decoders, which then read earlier copies too."),
]
Steps = Annotated[int | None, Option(min=0, help="Overrides the preset.")]
Size = Annotated[int | None, Option(min=1, help="Overrides the preset.")]


def train(
    pages: Annotated[list[str], Argument(help="Files, folders or s3:// prefixes to train on.")],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder. A run there resumes.")],
    pairs: Pairs = None,
    preset: Preset = "compact",
    style_steps: Steps = None,
    moire_steps: Steps = None,
    steps: Steps = None,
    batch: Size = None,
    bits: Size = None,
    seed: Steps = None,
    start_from: Annotated[
        Path | None, Option(metavar="FOLDER", help="A release or run whose weights to start from.")
    ] = None,
    keep_encoder: KeepEncoder = None,
    mixed_precision: Annotated[bool, Option(help="Convolve in bfloat16, for GPUs.")] = False,
) -> None:
    """Train the networks, on TensorFlow or on JAX as KERAS_BACKEND says."""
    from screennet.learning.training.examples import read_examples
    from screennet.learning.training.preset import load_preset
    from screennet.storage import Storage, find_sources

    storage = Storage()
    chosen = load_preset(preset, storage.at).changed(
        style_steps=style_steps,
        moire_steps=moire_steps,
        steps=steps,
        batch=batch,
        bits=bits,
        seed=seed,
        keep_encoder=keep_encoder,
    )
    page_files = find_sources([storage.at(folder) for folder in pages])
    examples = read_examples(page_files, find_sources([storage.at(pairs)]) if pairs else [])
    with needing_extra("train"):
        from screennet.learning.training import fit

    fit.train(examples, out, chosen, start_from=start_from, mixed_precision=mixed_precision)
    say(f"The weights are in {out}. `screennet export` makes a release of them.")


def export(
    run: Annotated[Path, Argument(help="A folder that `screennet train` wrote.")],
    out: Annotated[Path, Option(metavar="RELEASE", help="A new folder.")],
) -> None:
    """Make a release of a run's weights. `screennet release promote` puts it to use."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with needing_extra("train"):
        from screennet.learning.training import export as exporting

    say(f"Release {exporting.export(run, out).id[:12]} is in {out}")


def fetch() -> None:
    """Download the VGG and LPIPS weights, after which training needs no network."""
    with needing_extra("train"):
        from screennet.learning.training import pretrained

    say(f"The weights are in {pretrained.fetch()}")


def retrain(
    pages: Annotated[str, Argument(help="A folder or s3:// prefix of pages to learn from.")],
    pairs: Pairs = None,
    preset: Preset = "compact",
    steps: Size = None,
    batch: Size = None,
    keep_encoder: KeepEncoder = None,
    ask: Annotated[bool, Option("--ask", help="Wait for approval before promoting.")] = False,
) -> None:
    """Train on from the current release, and promote the result if it is clearly better.

    Exits 0 when it was promoted, 1 when it was not, and 2 on an error.
    """
    from screennet.installation.promotions import open_releases
    from screennet.installation.run_files import Run
    from screennet.learning.retraining import candidate, judge
    from screennet.learning.retraining.request import Request
    from screennet.learning.retraining.snapshot import take_snapshot
    from screennet.settings import Settings
    from screennet.storage import Storage

    request = Request(
        pages=pages, pairs=pairs, preset=preset, steps=steps, batch=batch, keep_encoder=keep_encoder
    )
    with open_releases(Settings.read()) as records, needing_extra("train"):
        run = Run(records.store, f"retrain/{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}")
        for problem in take_snapshot(records, run, request, Storage().at).skipped:
            complain(f"warning: skipped {problem}")
        if not (decision := judge.reason_not_to_train(run, records.store)):
            candidate.train_candidate(run, records.store)
            candidate.export_candidate(run, records.store)
            decision = judge.judge(run, records.store)
        say("; ".join([decision.heading, *decision.reasons]))
        say(f"The report is {decision.report}")
        if decision.outcome != "accepted" or (ask and not typer.confirm("Promote it?")):
            raise typer.Exit(1)
        promotion = judge.promote_candidate(run, records)
    say(f"Release {promotion.release[:12]} is current, as version {promotion.version}")
