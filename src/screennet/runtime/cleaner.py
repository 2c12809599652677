"""A small process that outlives its parent by a moment, to remove what that was working on.

Each line of its input is `[path, is_in_use]` in JSON, and the input ends when the parent does,
however that happens. It is run as a script, and imports nothing of ScreenNet.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import suppress


def remove(path: str) -> None:
    """Remove a file or a folder, as far as that is allowed. No link is followed."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        os.unlink(path)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):  # a service manager signals every process
        signal.signal(number, signal.SIG_IGN)
    in_use: set[str] = set()
    with suppress(ValueError):  # the last line can be cut short
        for path, is_in_use in map(json.loads, sys.stdin):
            (in_use.add if is_in_use else in_use.discard)(path)
    for path in in_use:
        remove(path)


if __name__ == "__main__":
    main()
