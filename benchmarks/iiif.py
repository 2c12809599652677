"""What a view's requests cost, for docs/results/iiif.md.

    python -m benchmarks.iiif CORPUS WORK [PART]...

WORK keeps the inputs for another run. Times by the clock need an idle machine.
"""

import argparse
import json
import math
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image

from benchmarks.iiif_service import Client, Served, serving
from benchmarks.iiif_unmarked import plain_tile
from benchmarks.inputs import a4_scans, colour_scans
from benchmarks.speed import head, row
from screennet.documents import open_document
from screennet.frontends.http.iiif.images import image_of
from screennet.frontends.http.iiif.parameters import ImageRequest
from screennet.service.views.drawing import VIEW_DPI
from screennet.service.views.pyramid import Pyramid, PyramidFile
from stack.processes import Process, free_port, started

CLIENTS, VIEWS, LATER_TILES = 16, 32, 12
ROUNDS = 20
BOOK = "typeset/book-619-pages.pdf"
BOOK_PAGE = 100

Tile = tuple[str, str]
"""A region and a size."""


def tiles_of(information: dict[str, Any], factors: Sequence[int]) -> Iterator[Tile]:
    """Yield the tiles at those scales, as a viewer asks for them."""
    width, height = information["width"], information["height"]
    for factor in factors:
        side = information["tiles"][0]["width"] * factor
        for top in range(0, height, side):
            for left in range(0, width, side):
                across, down = min(side, width - left), min(side, height - top)
                size = f"{math.ceil(across / factor)},{math.ceil(down / factor)}"
                yield f"{left},{top},{across},{down}", size


def _path(tile: Tile) -> str:
    return f"/{tile[0]}/{tile[1]}/0/default.jpg"


class Bench:
    def __init__(self, corpus: Path, work: Path) -> None:
        self._corpus, self._work = corpus, work
        [scan, self._warm_up] = a4_scans(colour_scans(corpus / "pages/train"), 2, work / "scans")
        self._sources = {"Scan": scan, "Book": corpus / BOOK}

    def tiles(self) -> None:
        """The ways take turns, a round at a time, so that all meet the same load."""
        ways = "Unmarked", "Marked", "Unmarked, served", "Marked, served"
        head("Page", "Tiles", "Measure", *ways)
        with serving(self._corpus, self._work) as served:
            for name, source in self._sources.items():
                number = BOOK_PAGE if name == "Book" else 1
                self._time_tiles(served, name, source, number)

    def _time_tiles(self, served: Served, name: str, source: Path, number: int) -> None:
        with open_document(source, only=[number], for_copies=False, least_dpi=VIEW_DPI) as opened:
            unmarked = Image.fromarray(next(opened.pages()).pixels)
        unmarked.save(path := self._work / "unmarked.bmp")
        ours, port = Client(served.port), free_port()
        page = ours.view(source, "reader")["pages"][number - 1]
        information = json.loads(ours.get(f"{page}/info.json"))
        (copy := self._work / "marked.png").write_bytes(ours.get(f"{page}/full/max/0/default.png"))
        marked = Pyramid(PyramidFile.write(np.asarray(Image.open(copy)), self._work / name))

        def cut(tile: Tile) -> bytes:
            asked = ImageRequest(*tile, "0", "default", "jpg")
            size = asked.size_of(box := asked.box_within(marked.size))
            return image_of(marked.part(box, size), size, asked)

        command = [sys.executable, "-m", "benchmarks.iiif_unmarked", str(path), str(port)]
        with started(Process(command, self._work / "unmarked.log", port=port)) as other:
            plain = Client(port)
            ways: list[tuple[Callable[[Tile], bytes], Callable[[], float]]] = [
                (lambda tile: plain_tile(unmarked, *tile), time.process_time),
                (cut, time.process_time),
                (lambda tile: plain.get(_path(tile)), partial(_cpu_seconds, other)),
                (lambda tile: ours.get(page + _path(tile)), partial(_cpu_seconds, served.process)),
            ]
            every = information["tiles"][0]["scaleFactors"]
            for kind, factors in (("At 100%", [1]), ("All scales", every)):
                tiles = list(tiles_of(information, factors))
                cpu, clock = np.zeros(len(ways)), defaultdict[int, list[float]](list)
                for _ in range(ROUNDS):
                    for place, (make, cpu_seconds) in enumerate(ways):
                        before = cpu_seconds()
                        clock[place] += [_seconds(partial(make, tile)) for tile in tiles]
                        cpu[place] += (cpu_seconds() - before) / (ROUNDS * len(tiles))
                medians = [np.median(times) for times in clock.values()]
                for measure, figures in (("CPU ms", cpu), ("Median ms", medians)):
                    row(name, kind, measure, *(f"{1000 * figure:.2f}" for figure in figures))

    def latency(self) -> None:
        head("Document", "Clients", "Request", "Count", "Median ms", "95%", "CPU ms")
        for name, source in self._sources.items():
            for clients in (1, CLIENTS):
                with serving(self._corpus, self._work) as served:
                    for request, times, cpu in self._time_requests(served, source, clients):
                        figures = 1000 * np.append(np.percentile(times, (50, 95)), cpu / len(times))
                        cells = str(clients), request, str(len(times))
                        row(name, *cells, *(f"{figure:.1f}" for figure in figures))

    def _time_requests(
        self, served: Served, source: Path, clients: int
    ) -> Iterator[tuple[str, list[float], float]]:
        """Each view is a new reader's. All the clients make the same kind of request at once."""
        own, views = threading.local(), []

        def connect() -> None:
            own.client = Client(served.port)

        def get(url: str) -> float:
            return _seconds(lambda: own.client.get(url))

        def open_view(number: int) -> float:
            return _seconds(lambda: views.append(own.client.view(source, f"reader{number}")))

        def timed(act: Callable[[Any], float], items: Sequence[Any]) -> tuple[list[float], float]:
            before = _cpu_seconds(served.process)
            return list(pool.map(act, items)), _cpu_seconds(served.process) - before

        with ThreadPoolExecutor(CLIENTS) as pool:  # so that every worker has loaded the networks
            list(pool.map(lambda n: Client(served.port).view(self._warm_up, str(n)), range(4)))
        with ThreadPoolExecutor(clients, initializer=connect) as pool:
            yield "`POST /v1/views`", *timed(open_view, range(VIEWS))
            firsts = [view["pages"][0] for view in views]
            information = json.loads(Client(served.port).get(f"{firsts[0]}/info.json"))
            first, *later = map(_path, tiles_of(information, [1]))
            unseen = (view["pages"][BOOK_PAGE + 10 * n :][:1] for n, view in enumerate(views))
            for request, urls in {
                "Manifest": [view["manifest"] for view in views],
                "`info.json`": [f"{page}/info.json" for page in firsts],
                "First tile": [page + first for page in firsts],
                "Later tiles": [page + tile for tile in later[:LATER_TILES] for page in firsts],
                "First tile of a new page": [page + first for pages in unseen for page in pages],
            }.items():
                if urls:
                    yield request, *timed(get, urls)


def _seconds(act: Callable[[], object]) -> float:
    start = time.perf_counter()
    act()
    return time.perf_counter() - start


def _cpu_seconds(server: Process) -> float:
    """Count its workers and their readers too."""
    top = psutil.Process(server.pid)
    return float(sum(sum(one.cpu_times()[:4]) for one in (top, *top.children(recursive=True))))


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (Bench.tiles, Bench.latency)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default all.")
    args = parser.parse_args()
    bench = Bench(args.corpus, args.work)
    for part in args.parts or PARTS:
        PARTS[part](bench)


if __name__ == "__main__":
    main()
