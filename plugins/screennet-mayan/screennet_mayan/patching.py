"""Wrapping Mayan's methods. It has no hook that is told both the file and the user."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from typing import Any

import mayan
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

# Any other release could have a route that this app knows nothing of.
CHECKED_VERSION = "4.12.2"

Function = Callable[..., Any]


def check_version() -> None:
    if mayan.__version__ != CHECKED_VERSION:
        raise ImproperlyConfigured(
            f"screennet-mayan fits Mayan EDMS {CHECKED_VERSION}, and this is {mayan.__version__}. "
            "Install versions that belong together."
        )


def fingerprint(function: Function) -> str:
    """Hash the source of this very function, even if it poses as one that it wraps."""
    return hashlib.sha256(inspect.getsource(function.__code__).encode()).hexdigest()[:12]


def wrap(owner: type, name: str, wrapper: Function) -> None:
    """Have a method call `wrapper`, with the method that it replaces as the first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, method)


def patch(path: str, expected: str) -> Callable[[Function], Function]:
    """Wrap the method at `path`, below mayan.apps, if it has the fingerprint `expected`."""

    def apply(wrapper: Function) -> Function:
        app = path.partition(".")[0]
        if apps.is_installed(f"mayan.apps.{app}"):
            owner_path, _, name = path.rpartition(".")
            try:
                owner = import_string(f"mayan.apps.{owner_path}")
                found = fingerprint(getattr(owner, name))
            except (ImportError, AttributeError, OSError) as error:
                raise _misfit(path, f"cannot be read ({error})") from error
            if found != expected:
                raise _misfit(path, f"has the fingerprint {found}, and not {expected}")
            wrap(owner, name, wrapper)
        return wrapper

    return apply


def _misfit(path: str, cause: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"screennet-mayan does not fit this Mayan: {path} {cause}. "
        "Reinstall Mayan, and remove any other app that changes that method."
    )
