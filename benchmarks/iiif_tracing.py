"""Whether what a view shows can be traced, for docs/results/iiif.md.

    python -m benchmarks.iiif_tracing CORPUS TOOLS WORK

Each page is viewed by two readers, and the second one's leaks are traced with no hints. A cell is
that copy's score, or a dash if nobody is named. WORK keeps the leaks. This needs `make services`.
"""

import argparse
import importlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from PIL import Image
from playwright.sync_api import Browser, sync_playwright

import screennet
from benchmarks.iiif_service import Client, serving
from benchmarks.speed import head, row
from stack.iiif_viewer import screenshots
from stack.processes import need

PAGES = {
    "pages/test/typewritten-02.jpg": 1,
    "pages/test/handwritten-01.jpg": 1,
    "pages/test/bitonal-01.tif": 1,
    "pages/test/photo-01.jpg": 1,
    "typeset/book-619-pages.pdf": 100,
    "typeset/article-tex.pdf": 1,
    "office/word_sample.docx": 1,
}
SCREEN = 1920, 1020
"""The yardstick's monitor, less its toolbar."""
WIDTHS = 150, 300, 600
LEAKS = (
    *(f"{zoom} {kind}" for zoom in ("fitted", "100%") for kind in ("screenshot", "photo")),
    *(f"{width} wide" for width in WIDTHS),
    "bitonal",
)


def leaks_of(
    page: str, client: Client, browser: Browser, camera: ModuleType, folder: Path
) -> Iterator[Path]:
    """Yield one for each of `LEAKS`."""
    for zoom, screen in screenshots(browser, page, SCREEN).items():
        Image.fromarray(screen).save(path := folder / f"{zoom}.png")
        yield path
        photo = camera.photograph(screen, camera.SCENES["40cm"], 0)
        (path := folder / f"{zoom}.jpg").write_bytes(photo)
        yield path
    whole = json.loads(client.get(f"{page}/info.json"))["width"]
    for size, file in (
        *((f"{min(width, whole)},", "default.jpg") for width in WIDTHS),
        ("max", "bitonal.png"),
    ):
        (path := folder / f"{size}{file}").write_bytes(client.get(f"{page}/full/{size}/0/{file}"))
        yield path


def score(leak: Path, home: Path) -> str:
    [verdict] = screennet.trace(leak, home=home)
    scores = (f"{x.score:.0f}" if x.id == "bob" else "WRONG" for x in verdict.recipients)
    return " ".join(scores) or "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    args = parser.parse_args()
    sys.path.append(str(args.tools))
    camera = importlib.import_module("photograph")
    head("Page", *LEAKS)
    with serving(args.corpus, args.work) as served, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"))
        for name, number in PAGES.items():
            source = args.corpus / name
            (folder := args.work / source.stem).mkdir(exist_ok=True)
            for reader in ("alice", "bob"):
                page = Client(served.port).view(source, reader)["pages"][number - 1]
            leaks = list(leaks_of(page, Client(served.port), browser, camera, folder))
            row(source.name, *(score(leak, served.home) for leak in leaks))


if __name__ == "__main__":
    main()
