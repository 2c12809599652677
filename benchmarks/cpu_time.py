"""The processor time of this process's descendants, living or dead. It needs Linux."""

import ctypes
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import psutil

_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A task's readers outlive it by a moment. Their time would go to `init`, and be lost."""
    if ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("this process cannot adopt orphans")


def cpu_seconds(trees: Mapping[str, int], alone: Mapping[str, int], rest: str) -> Counter[str]:
    """Return the time so far of each named tree of processes, each lone process, and the rest."""
    seconds, me = Counter[str](), psutil.Process()
    tree_names, lone_names = ({pid: name for name, pid in x.items()} for x in (trees, alone))

    def add(process: psutil.Process, name: str) -> None:
        with suppress(psutil.NoSuchProcess):  # its parent has its time by now
            name, times = tree_names.get(process.pid, name), process.cpu_times()
            if process != me:
                seconds[lone_names.get(process.pid, name)] += times.user + times.system
            seconds[name] += times.children_user + times.children_system
            for child in process.children():
                add(child, name)

    add(me, rest)
    return seconds
