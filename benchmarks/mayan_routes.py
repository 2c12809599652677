"""Trace a photo of what each of Mayan's routes gives, and measure what a page image costs.

    python -m benchmarks.mayan_routes MAYAN TOOLS SOURCE...

MAYAN is the folder that `make install-mayan` fills. TOOLS holds the outside simulator
photograph.py. Each source's first page is used.
"""

import argparse
import importlib
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import psutil

import screennet
from screennet.documents import open_document
from screennet.imaging.pixels import as_rgb
from stack.mayan.clients import Document, User, ok
from stack.mayan.servers import USERS, Servers, running

SCENE = "40cm"
THUMBNAIL, PREVIEW = 800, 1600  # Mayan's own widths


def cpu_seconds(servers: Servers) -> float:
    """Count both servers, with their workers and the programs that those have run."""
    roots = [psutil.Process(server.pid) for server in (servers.mayan, servers.api)]
    family = [process for root in roots for process in (root, *root.children(recursive=True))]
    return float(sum(sum(process.cpu_times()[:4]) for process in family))


def costs(servers: Servers, alice: User, bob: User, document: Document) -> dict[str, float]:
    steps = {
        "The first user's thumbnail": (alice, THUMBNAIL),
        "Another user's thumbnail": (bob, THUMBNAIL),
        "Another size of it": (bob, PREVIEW),
        "The same size again": (bob, PREVIEW),
    }
    spent = {}
    for step, (user, width) in steps.items():
        before = cpu_seconds(servers)
        ok(user.get(document.resized(width)))
        spent[step] = cpu_seconds(servers) - before
    return spent


def scores(servers: Servers, bob: User, document: Document, work: Path) -> dict[str, float]:
    """Return the score of Bob's copy by route, or 0 if it is not named."""
    camera = importlib.import_module("photograph")
    bob.export(document)
    urls = {
        "Download": document.download,
        "Preview": document.resized(PREVIEW),
        "Thumbnail, enlarged": document.resized(THUMBNAIL),
        "Print": document.printed,
        "Export": bob.stored()[0],
    }
    received = {route: ok(bob.get(url)).content for route, url in urls.items()}
    found = {}
    for seed, (route, content) in enumerate(received.items()):
        (file := work / "received").write_bytes(content)
        with open_document(file) as opened:
            page = as_rgb(next(iter(opened.pages())).pixels)
        (leak := work / "leak.jpg").write_bytes(camera.photograph(page, camera.SCENES[SCENE], seed))
        [verdict] = screennet.trace(leak, home=servers.home)
        if others := [copy.id for copy in verdict.recipients if not copy.id.startswith("bob#")]:
            sys.exit(f"{route} named {others}")
        found[route] = max((copy.score for copy in verdict.recipients), default=0)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, count in (("mayan", None), ("tools", None), ("sources", "+")):
        parser.add_argument(name, type=Path, nargs=count)
    args = parser.parse_args()
    sys.path.append(str(args.tools))
    spent = defaultdict(list)
    with tempfile.TemporaryDirectory() as work, running(args.mayan.absolute(), Path(work)) as both:
        alice, bob, admin = (User(both.mayan.url, name, both.secrets[name]) for name in USERS)
        costs(both, alice, bob, alice.document(1))  # the workers load their networks
        for source in args.sources:
            document = admin.upload(source.name, source.read_bytes())
            for step, seconds in costs(both, alice, bob, document).items():
                spent[step].append(seconds)
            ok(alice.get(document.download))
            found = scores(both, bob, document, Path(work))
            print(source.name, {route: round(z, 1) for route, z in found.items()}, flush=True)
    for step, each in spent.items():
        print(f"{step}: median {statistics.median(each):.2f} s, at most {max(each):.2f} s")


if __name__ == "__main__":
    main()
