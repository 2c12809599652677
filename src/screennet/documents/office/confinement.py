"""Starting a program that can read only some files and open no TCP connection.

This is Linux's Landlock, which needs no privileges. Python has no binding for it.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

# From linux/landlock.h and linux/prctl.h. The calls have these numbers on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _RULE_PATH_BENEATH, _SET_NO_NEW_PRIVS = 1, 1, 38
_READ_FILE, _MOVE_BETWEEN_FOLDERS, _BIND_AND_CONNECT_TCP = 1 << 2, 1 << 13, 0b11
_FIRST_VERSION_WITH_MOVES, _FIRST_VERSION_WITH_TCP = 2, 4

_Started = TypeVar("_Started")


def can_confine() -> bool:
    return _version() > 0


def start_confined(start: Callable[[], _Started], own: Path, readable: Iterable[Path]) -> _Started:
    """Call `start`, whose program may read only `readable` and the folder `own`.

    On a system without Landlock, the program is not confined.
    """
    if not can_confine():
        return start()

    def confine_and_start() -> _Started:
        _confine_this_thread(own, readable)
        return start()

    # The limits hold for one thread and its children, and cannot be lifted.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(confine_and_start).result()


def _confine_this_thread(own: Path, readable: Iterable[Path]) -> None:
    version = _version()
    # Landlock forbids moving a file to another folder, unless a rule allows it.
    files = _READ_FILE | (_MOVE_BETWEEN_FOLDERS if version >= _FIRST_VERSION_WITH_MOVES else 0)
    network = _BIND_AND_CONNECT_TCP if version >= _FIRST_VERSION_WITH_TCP else 0
    limited = struct.pack("=QQ", files, network)
    rules = _call("syscall", _CREATE_RULESET, limited, len(limited), 0)
    try:
        _allow(rules, own, files)
        for path in readable:
            with suppress(FileNotFoundError, PermissionError):
                _allow(rules, path, _READ_FILE)
        _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, rules, 0)
    finally:
        os.close(rules)


def _allow(rules: int, path: Path, access: int) -> None:
    opened = os.open(path, os.O_PATH)
    try:
        rule = struct.pack("=Qi", access, opened)
        _call("syscall", _ADD_RULE, rules, _RULE_PATH_BENEATH, rule, 0)
    finally:
        os.close(opened)


def _version() -> int:
    if sys.platform == "linux":
        with suppress(OSError):
            return _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    return 0


def _call(function: str, *arguments: int | bytes) -> int:
    passed = [ctypes.c_long(x) if isinstance(x, int) else x for x in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*passed)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
