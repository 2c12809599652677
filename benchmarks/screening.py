"""How many returned copies the quick search finds, and how many new pages it suspects.

    python -m benchmarks.screening CORPUS TOOLS WORK

TOOLS holds the outside simulator photograph.py. WORK is a new folder.
"""

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import screennet
from benchmarks.made_up_archive import prose
from benchmarks.tracing import read_page
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, as_rgb, resize
from screennet.index.features import describe_page
from screennet.index.page_index import PageIndex
from screennet.installation.opening import Access, open_installation
from screennet.marks.canvas import canvases_for
from screennet.runtime.threads import in_parallel, using_cores
from screennet.settings import Settings
from screennet.tracing.locate.quick_search import may_show_a_page

TYPESET, RETURNED_TYPESET, FIRST_SEED = 60, 5, 1000


def cropped(share: float, page: Pixels) -> Pixels:
    (height, width), side = page.shape[:2], share**0.5
    return page[height // 7 :, width // 5 :][: round(height * side), : round(width * side)]


def narrowed(width: int, page: Pixels) -> Pixels:
    return resize(page, (width, width * len(page) // page.shape[1]))


def pasted(share: float, page: Pixels) -> Pixels:
    sheet, figure = as_rgb(resize(prose(0), (2480, 3508))), narrowed(round(2480 * share), page)
    sheet[700 : 700 + len(figure), 500 : 500 + figure.shape[1]] = figure
    return sheet


def photographed(scene: str, page: Pixels) -> Pixels:
    camera = importlib.import_module("photograph")
    photo = camera.photograph(page, camera.SCENES[scene], 0)
    return np.asarray(cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR_RGB))


EDITS: dict[str, Callable[[Pixels], Pixels]] = {
    "Re-saved": lambda page: page,
    "Shrunk to 500 pixels wide": partial(narrowed, 500),
    "Made black and white": lambda page: cv2.threshold(as_grey(page), 0, 255, cv2.THRESH_OTSU)[1],
    "Turned": np.rot90,
    "Mirrored": np.fliplr,
    "Squashed to 60%": lambda page: cv2.resize(page, None, fx=1, fy=0.6),
    "Cropped to a quarter": partial(cropped, 0.25),
    "Cropped to a tenth": partial(cropped, 0.1),
    "Photographed, `40cm`": partial(photographed, "40cm"),
    "Pasted into a scan, at 40% of its width": partial(pasted, 0.4),
}


def count(index: PageIndex, files: Sequence[Path], edit: Callable[[Pixels], Pixels]) -> str:
    def is_suspected(file: Path) -> bool:
        _, jpeg = cv2.imencode(".jpg", edit(read_page(file, 1)), [cv2.IMWRITE_JPEG_QUALITY, 80])
        page = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        features = describe_page(page, canvases_for(*page.shape[1::-1])[0])
        return may_show_a_page(page, features, index)

    return f"{sum(in_parallel(is_suspected, files))} of {len(files)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    given.work.mkdir(parents=True)
    typeset = [given.work / f"{number}.png" for number in range(TYPESET + 10)]
    for seed, path in enumerate(typeset, FIRST_SEED):
        cv2.imwrite(path, prose(seed))
    scans, home = sorted((given.corpus / "pages/test").iterdir()), given.work / "home"
    result = screennet.mark(
        [*scans, *typeset[:TYPESET]], to="ann", out=given.work / "out", home=home
    )
    returned = [Path(copy.path) for copy in result.copies[: len(scans) + RETURNED_TYPESET]]
    new = [*sorted((given.corpus / "pages/train").iterdir()), *typeset[TYPESET:]]
    with open_installation(Settings.of(home), Access.EXISTING) as opened, using_cores():
        index = PageIndex.open(opened)
        print("| Source | Sent on to be traced |\n|---|---|")
        for name, edit in EDITS.items():
            print(f"| {name} | {count(index, returned, edit)} |", flush=True)
        print(f"| Other pages, never marked | {count(index, new, lambda page: page)} |")


if __name__ == "__main__":
    main()
