"""Compare the CPU time of typeset copies with that of flattened ones, for docs/results/typeset.md.

    python -m benchmarks.typeset_speed SOURCE FIRST_PAGE PAGES

The time includes the reader processes', and all of a run: the ledger, hashing and writing.
"""

import argparse
import tempfile
from pathlib import Path

import psutil
import pymupdf

import screennet

# Enough for their time to stand clear of the first recipient's.
FURTHER_RECIPIENTS = {False: 200, True: 20}


def cpu_seconds() -> float:
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return float(sum(sum(process.cpu_times()[:4]) for process in processes))


def time_to_mark(source: Path, recipients: int, *, flatten: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        names, started = [f"reader{n}" for n in range(recipients)], cpu_seconds()
        out, home = Path(folder, "copies"), Path(folder, "home")
        if failures := screennet.mark(
            source, to=names, out=out, home=home, flatten=flatten
        ).failures:
            raise SystemExit(f"marking failed: {failures}")
        return cpu_seconds() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in (("source", Path), ("first_page", int), ("pages", int)):
        parser.add_argument(name, type=kind)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, pymupdf.open(args.source) as whole:
        whole.select(list(range(args.first_page - 1, args.first_page - 1 + args.pages)))
        whole.save(source := Path(folder, "pages.pdf"), garbage=3)
        time_to_mark(source, 1, flatten=False)  # imports, and starting a reader
        print("| CPU ms a page | First recipient | Each further one |\n|---|---|---|")
        for flatten, more in FURTHER_RECIPIENTS.items():
            one, many = (time_to_mark(source, count, flatten=flatten) for count in (1, 1 + more))
            first, further = (1000 * x / args.pages for x in (one, (many - one) / more))
            print(f"| {'`--flatten`' if flatten else 'As text'} | {first:.0f} | {further:.1f} |")


if __name__ == "__main__":
    main()
