"""The time of each command, Python call and console page, with a small ledger and a large one.

    python -m benchmarks.interfaces CORPUS TOOLS WORK [--documents N]

The service and the DAG have benchmarks of their own.
"""

import argparse
import importlib
import re
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
import psutil
import sqlalchemy as sa

import screennet
from benchmarks.tracing import read_page
from screennet.imaging.pixels import as_rgb
from screennet.installation.ledger.database import SqliteDatabase
from screennet.installation.ledger.schema import copies, documents, page_references, publications
from screennet.installation.opening import LEDGER_FILE
from screennet.runtime.digests import digest
from stack.processes import Process, started, wait_for

RECIPIENTS = [f"reader{number}@example.org" for number in range(10)]
SCREENNET = [sys.executable, "-m", "screennet"]

Timing = tuple[str, float]
"""What was done, and its CPU seconds."""


def repeat_records(home: Path, times: int) -> None:
    """Record the ledger's only document again under other hashes and names, without any file."""
    database, tables = SqliteDatabase(home / LEDGER_FILE), (documents, page_references, copies)
    with database.writing() as connection:
        rows = {
            x: connection.execute(sa.select(x)).mappings().all() for x in (*tables, publications)
        }
        new: dict[sa.Table, list[dict[str, object]]] = defaultdict(list)
        for number in range(1, times + 1):
            hashed, offset = digest(str(number).encode()), number * len(RECIPIENTS)
            name = f"/archive/box {number // 100}/letter {number}.jpg"
            new[documents] += [{**row, "id": hashed} for row in rows[documents]]
            new[page_references] += [{**row, "document": hashed} for row in rows[page_references]]
            new[copies] += [{**x, "id": x["id"] + offset, "document": hashed} for x in rows[copies]]
            for row in rows[publications]:
                ids = {key: row[key] + offset for key in ("id", "copy_id")}
                file = {
                    "source": name,
                    "path": f"/copies{name}",
                    "sha256": digest(repr(ids).encode()),
                }
                new[publications].append({**row, **ids, **file})
        for table, added in new.items():
            connection.execute(table.insert(), added)
    database.close()


def cpu_seconds(work: Callable[[], object], server: psutil.Process | None = None) -> float:
    """Count this process, those that it started, and those that they did."""

    def so_far() -> float:
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        own = server or psutil.Process()
        running = sum(sum(x.cpu_times()[:4]) for x in own.children(recursive=True))
        return float(sum(own.cpu_times()[:2]) + running + (0 if server else sum(ended[:2])))

    before = so_far()
    work()
    return so_far() - before


class Bench:
    def __init__(self, corpus: Path, folder: Path, repeats: int) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        self._folder, self._home, self._out = folder, folder / "home", folder / "copies"
        self._scans = sorted((corpus / "pages/test").glob("*.jpg"))
        self._letter = next((corpus / "office").glob("*.docx"))
        self._photo = folder / "photo.jpg"
        screennet.mark(self._scans[0], to=RECIPIENTS, out=self._out, home=self._home)
        repeat_records(self._home, repeats)

    def commands(self) -> Iterator[Timing]:
        first, scan, folder = self._scans[0], self._scans[5], self._folder
        yield "`--help`", self._run("--help")
        for name, source in (("a scan", scan), ("a Word file", self._letter)):
            for reader, to in (("first", "alice"), ("later", "bob")):
                seconds = self._run("mark", source, "--to", to, "--out", self._out)
                yield f"`mark` {name}, {reader} reader", seconds
        camera = importlib.import_module("photograph")
        copy = as_rgb(read_page(self._out / "alice" / scan.name, 1))
        self._photo.write_bytes(camera.photograph(copy, camera.SCENES["40cm"], 0))
        commands: dict[str, tuple[object, ...]] = {
            "trace": (self._photo,),
            "trace --report": (folder / "report.html", self._photo),
            "trace --document": (scan, self._photo),
            "ledger list": (),
            "ledger list --json": (),
            "ledger list --recipient": ("alice",),
            "ledger list --document": (scan,),
            "ledger export": (folder / "all.csv",),
            "ledger traces": (),
            "ledger lineage": (),
            "ledger check": (),
            "ledger backup": (folder / "backup",),
        }
        for command, arguments in commands.items():
            yield f"`{command}`", self._run(*command.split(), *arguments)
        restored = folder / "restored"
        yield "`ledger restore`", self._run("ledger", "restore", folder / "backup", home=restored)
        purging = self._run("ledger", "purge", first, "--yes", home=restored)
        yield "`ledger purge` of the oldest document", purging

    def console(self) -> Iterator[Timing]:
        log, env = self._folder / "console.log", {"SCREENNET_HOME": str(self._home)}
        with (
            started(Process([*SCREENNET, "console"], log, env=env)) as console,
            httpx.Client(follow_redirects=True, timeout=None, trust_env=False) as client,
        ):
            wait_for("a link", lambda: "http://" in log.read_text())
            page = client.get(re.findall(r"http://\S+", log.read_text())[0]).raise_for_status()
            client.base_url, server = page.url, psutil.Process(console.pid)
            token = re.findall(r'name="form_token" value="([^"]+)"', page.text)[0]
            cases = []

            def trace() -> None:
                files, data = (
                    {"files": self._photo.read_bytes()},
                    {"form_token": token, "name": "A"},
                )
                cases.append(client.post("cases", data=data, files=files).raise_for_status().url)
                while client.get(f"{cases[-1]}/progress").status_code != 204:
                    time.sleep(0.5)
                assert "alice" in client.get(cases[-1]).text

            trace()  # it starts a worker
            yield "Console: a trace, with its report", cpu_seconds(trace, server)
            pages = {
                "who received what": "received",
                "the same, searched": "received?recipient=alice",
                "choosing a document": f"{cases[0]}/document",
                "that, searched": f"{cases[0]}/document?search={self._scans[5].stem}",
                "past traces": "traces",
            }
            for name, url in pages.items():
                client.get(url).raise_for_status()
                yield f"Console: {name}", cpu_seconds(partial(client.get, url), server)

    def calls(self) -> Iterator[Timing]:
        """Each is the second in its process."""
        screennet.trace(self._photo, home=self._home)
        yield "Python: `trace`", cpu_seconds(partial(screennet.trace, self._photo, home=self._home))
        mark = partial(screennet.mark, self._scans[9], out=self._out, home=self._home)
        for reader, to in (("first", "alice"), ("later", "bob")):
            yield f"Python: `mark` a scan, {reader} reader", cpu_seconds(partial(mark, to=to))

    def _run(self, *arguments: object, home: Path | None = None) -> float:
        env = psutil.Process().environ() | {"SCREENNET_HOME": str(home or self._home)}
        command = [*SCREENNET, *map(str, arguments)]
        run = partial(subprocess.run, command, env=env, check=True, stdout=subprocess.DEVNULL)
        return cpu_seconds(run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--documents", type=int, default=20_000, help="in the large ledger")
    given = parser.parse_args()
    sys.path.append(str(given.tools))
    rows = defaultdict(list)
    for repeats in (0, given.documents):
        bench = Bench(given.corpus, given.work / str(repeats), repeats)
        for timings in (bench.commands(), bench.console(), bench.calls()):
            for name, seconds in timings:
                rows[name].append(f"{seconds:.2f}")
    print(f"| CPU seconds | Small | {given.documents:,} documents |\n|---|---|---|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
