"""How far copies are from their pages, before any lossy save."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from screennet.documents import open_document
from screennet.installation.opening import Access, open_installation
from screennet.marking.embedding import draft_of_copy, stylist_for
from screennet.marking.prepared import prepare_page
from screennet.marking.style.stylist import WHITE_MEDIAN
from screennet.marks.schemes import PAPER_AND_LETTERS
from screennet.runtime.digests import digest_file
from screennet.settings import Settings


def measure_quality(sources: Sequence[Path], home: Path) -> None:
    """Print the PSNR of every issued copy of every page, made again from its ledger record."""
    rows: dict[str, list[float]] = defaultdict(list)
    with open_installation(Settings.of(home), Access.EXISTING) as installation:
        for source in sources:
            [copies] = installation.ledger.issued([digest_file(source)]).values()
            stylist = stylist_for(copies[0].recipe, installation)
            with open_document(source, for_copies=False) as document:
                for page in document.pages():
                    styled = prepare_page(page, stylist).to_mark
                    kind = (
                        "white pages" if np.median(page.pixels) >= WHITE_MEDIAN else "other scans"
                    )
                    for copy in copies:
                        marked = draft_of_copy(styled, page.number, copy, installation).pixels()
                        rows["Against the styled page"].append(cv2.PSNR(marked, styled.pixels))
                        plain = replace(copy, recipe=replace(copy.recipe, scheme=PAPER_AND_LETTERS))
                        alone = cv2.PSNR(
                            draft_of_copy(styled, page.number, plain, installation).pixels(),
                            styled.pixels,
                        )
                        rows["The same with `--no-ink`"].append(alone)
                        rows[f"Against the original, {kind}"].append(cv2.PSNR(marked, page.pixels))
    print("| PSNR | Page copies | Lowest | Mean |\n|---|---|---|---|")
    for row, values in rows.items():
        low, middle = min(values), statistics.mean(values)
        print(f"| {row} | {len(values)} | {low:.1f} dB | {middle:.1f} dB |")
    print(flush=True)
