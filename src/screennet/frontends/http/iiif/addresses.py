"""Where browsers reach a view."""

from urllib.parse import urlsplit

from fastapi import Request

from screennet.errors import UsageError

PREFIX = "/iiif"
"""All that browsers need is below this, so a proxy need pass on nothing else."""


def checked_public_url(typed: str) -> str:
    try:
        parts = urlsplit(typed)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not typed.isascii() or set(typed) & set("?#@ \t\r\n"):
        raise UsageError(f"--public-url must be like https://archive.example/marked, not {typed!r}")
    return typed.rstrip("/")


def view_url(public_url: str | None, request: Request, ticket: str) -> str:
    return f"{public_url or str(request.base_url).rstrip('/')}{PREFIX}/{ticket}"
