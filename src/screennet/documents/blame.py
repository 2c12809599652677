"""Telling a damaged file from a bug of ours, when reading it raises an error.

The type of the error does not tell: parser libraries raise `KeyError`, `TypeError` and the like for
damaged files, just as our code does by mistake. So we look at which code raised it.
"""

import errno
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from screennet.errors import DocumentError, Fault, fault_of

# ScreenNet, and the packages that it only computes with. Any other is taken for a parser.
_STANDARD_PARSERS = {"struct", "zlib", "xml", "pyexpat"}
_NOT_PARSERS = {"screennet", "numpy", "cv2", *(sys.stdlib_module_names - _STANDARD_PARSERS)}
# Whoever raises these, the file has text that is garbled, or objects that are nested without end.
_ALWAYS_DAMAGE = UnicodeError, RecursionError
# The machine has run out of something, so the same file may be read on a later try.
_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def damaged(finding: str) -> DocumentError:
    return DocumentError(f"{finding}; fetch the file again, or save it anew in another program")


@contextmanager
def reading() -> Iterator[None]:
    """Blame the file for whatever a parser library raises. Our own mistakes pass unchanged."""
    try:
        yield
    except OSError as error:
        if error.errno in _SHORTAGES:
            raise
        if error.strerror:
            advice = "check the file and its permissions"
            raise DocumentError(f"cannot be read: {error.strerror}; {advice}") from error
        raise _as_damage(error) from error  # Pillow's usual type for a damaged file
    except _ALWAYS_DAMAGE as error:
        raise _as_damage(error) from error
    except Exception as error:
        if fault_of(error) is Fault.BUG and _is_from_parser(error):
            raise _as_damage(error) from error
        raise


@contextmanager
def parsing() -> Iterator[None]:
    """Mark code of ours that is itself a parser: it takes a file's bytes or tags on trust.

    There, a missing key, a short field or a value of the wrong type means that the file is damaged.
    Use it on as little as possible, since it hides those mistakes of ours too.
    """
    try:
        yield
    except (LookupError, ValueError, TypeError, ArithmeticError, StopIteration) as error:
        raise _as_damage(error) from error


def _is_from_parser(error: Exception) -> bool:
    # A parser in C, such as zlib, leaves no frame in the traceback, but has error types of its own.
    if _package_of(type(error).__module__) not in _NOT_PARSERS:
        return True
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = [_package_of(frame.f_globals.get("__name__", "")) for frame in frames]
    last_of_ours = max(n for n, package in enumerate(packages) if package == "screennet")
    called = packages[last_of_ours + 1 :]
    return any(package not in _NOT_PARSERS for package in called)


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _as_damage(error: Exception) -> DocumentError:
    cause = " ".join(str(error).split()) or type(error).__name__
    return damaged(f"damaged or truncated: {cause}")
