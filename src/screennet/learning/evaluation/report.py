"""An evaluation's results, and their tables in Markdown."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from screennet.learning.evaluation import paper
from screennet.learning.evaluation.attacks import ATTACKS
from screennet.learning.evaluation.cameras import ANGLES, DISTANCES
from screennet.learning.evaluation.measure import Accuracy


@dataclass(frozen=True)
class Results:
    release: str
    bits: int
    pages: int
    tiles: int
    marking: str
    camera: str
    strength: float
    psnr: float
    ssim: float
    psnr_with_style: float
    accuracy: Mapping[str, Accuracy]


def report(results: Results, figures: Mapping[str, str]) -> str:
    """`figures` has the caption of each picture's file."""
    theirs = paper.QUALITY.get(results.bits)
    lines = [
        f"# Release {results.release[:12]} beside the paper",
        "",
        f"{results.tiles} tiles of 400x400 from {results.pages} pages, each with {results.bits} "
        f"bits, marked {results.marking} and read alone by the blind decoder, with no error "
        "correction.",
        "",
        "**The paper used real cameras and other images.** These photos are simulated, by "
        f"{results.camera}, so the columns are not a like-for-like comparison.",
        "",
        "## Table 1: image quality",
        "",
        "| | Strength | PSNR | SSIM |\n|---|---|---|---|",
        f"| Ours | {results.strength:g} | {results.psnr:.2f} dB | {results.ssim:.4f} |",
        *([f"| Paper | | {theirs[0]:.2f} dB | {theirs[1]:.3f} |"] if theirs else []),
        "\nThese are means over the tiles, against the styled page. Against the original, the PSNR "
        f"is {results.psnr_with_style:.2f} dB.",
        *_table("Table 3: edits", ATTACKS, results),
        *_table("Table 4: distances", DISTANCES, results),
        *_table("Table 5: angles", ANGLES, results),
        "\n## Figures",
        *(f"\n{caption}\n\n![]({file})" for file, caption in figures.items()),
    ]
    return "\n".join(lines) + "\n"


def _table(title: str, names: Iterable[str], results: Results) -> Iterator[str]:
    rows = {name: results.accuracy[name] for name in names if name in results.accuracy}
    if rows:
        yield f"\n## {title}\n"
        yield "| Bits right | Ours | Our worst page | Paper | Paper's StegaStamp | Tiles |"
        yield "|---|---|---|---|---|---|"
    for name, ours in rows.items():
        theirs = " | ".join(f"{x:.4f}" for x in paper.ACCURACY.get(name, ())) or "- | -"
        lost = f", with {ours.pages_not_found} pages not found" if ours.pages_not_found else ""
        shares = f"{ours.mean:.4f} | {ours.lowest_page:.4f}"
        yield f"| {name} | {shares} | {theirs} | {ours.tiles}{lost} |"
