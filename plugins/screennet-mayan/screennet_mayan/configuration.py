"""The app's environment variables.

They are not among Mayan's own settings, which it shows in its pages and writes to a file.
"""

import os
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

PREFIX = "MAYAN_SCREENNET_"
LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True)
class Configuration:
    url: str
    token: str = field(repr=False)
    ca: str | None
    pass_on: bool


@cache
def configuration() -> Configuration:
    url, token, ca, pass_on = (
        os.environ.get(PREFIX + name, "").strip() for name in ("URL", "TOKEN", "CA", "PASS_ON")
    )
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in LOOPBACK
    if not is_local and not (parts.scheme == "https" and parts.hostname):
        raise ImproperlyConfigured(
            f"{PREFIX}URL must be the address of `screennet api --http-port`: "
            "https://HOST:PORT, or on this machine http://127.0.0.1:PORT."
        )
    if not token or not token.isascii() or not token.isprintable():
        raise ImproperlyConfigured(f"{PREFIX}TOKEN must be a secret from SCREENNET_API_TOKENS.")
    if ca and not os.path.isfile(ca):
        raise ImproperlyConfigured(f"{PREFIX}CA names no file: {ca}")
    if pass_on.lower() not in ("", "true", "false"):
        raise ImproperlyConfigured(f"{PREFIX}PASS_ON must be true or false.")
    return Configuration(url.rstrip("/"), token, ca or None, pass_on.lower() == "true")
