"""`screennet console`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from screennet.frontends.cli.output import complain, say
from screennet.frontends.cli.run_service import MOST_CALLS, MOST_MEGABYTES, MOST_SECONDS

# Whoever presses Ctrl+C wants it to stop now.
GRACE_SECONDS = 1


def console(
    port: Annotated[int, Option(min=0, max=65535, help="By default, any that is free.")] = 0,
    browser: Annotated[bool, Option(help="Open the link in a browser.")] = True,
    max_megabytes: Annotated[int, Option(min=1, help="The largest upload.")] = MOST_MEGABYTES,
    max_seconds: Annotated[float, Option(min=1, help="The longest trace.")] = MOST_SECONDS,
    verbose: Annotated[bool, Option("--verbose", help="Log every request.")] = False,
) -> None:
    """Trace leaks and look up who received what, in a browser on this machine."""
    import asyncio
    import secrets

    import cv2
    from fastapi import FastAPI
    from pydantic import SecretStr

    from screennet.frontends.console.app import Console
    from screennet.frontends.console.sessions import OneTimeLinks, new_secret
    from screennet.frontends.hosting import host
    from screennet.frontends.http.server import HttpServer
    from screennet.installation.opening import Access, open_installation
    from screennet.marking.options import MarkOptions
    from screennet.runtime.leftovers import scratch_folder
    from screennet.runtime.listener import Listener
    from screennet.service.callers import Callers
    from screennet.service.jobs import FileLimits, ServiceConfig
    from screennet.service.service import Capacity, Service
    from screennet.settings import Settings

    def log(line: str) -> None:
        if verbose or not re.match(r"\S+ Console \S+ 200 ", line):
            complain(line)

    def announce_link(secret: str) -> None:
        nonlocal browser
        link = f"{server.url}{prefix}/enter/{secret}"
        say(f"Open the console with this link, which works once: {link}")
        if browser and _has_screen():
            _open_in_browser(link, scratch)
        browser = False

    settings, listener, secret = Settings.read(), Listener(port=port), new_secret()
    own_token = {"api_tokens": None, "api_trace_tokens": SecretStr(f"{_user()}:{secret}")}
    callers = Callers(settings.model_copy(update=own_token), is_public=False)
    limits = FileLimits(allowed=(), most_bytes=max_megabytes * 10**6)
    config = ServiceConfig(options=MarkOptions(), limits=limits)
    cores = settings.cores or cv2.getNumberOfCPUs()
    capacity = Capacity(cores, 1, MOST_CALLS, max_seconds, GRACE_SECONDS)
    # A browser sends a cookie to every port of a machine, but only for the cookie's own path.
    prefix = f"/{secrets.token_hex(8)}"
    with open_installation(settings, Access.EXISTING) as installation, scratch_folder() as scratch:
        check, confirm = installation.refreshed, installation.ledger.confirm_delivery
        service = Service(callers, config, capacity, check=check, confirm=confirm, log=log)
        app, links = FastAPI(openapi_url=None), OneTimeLinks(f"Bearer {secret}", announce_link)
        pages = Console(app, service, installation, listener, prefix=prefix, links=links)
        server = HttpServer(service, app, listener, lambda _: links.offer())
        say(f"Starting the console for {installation.ledger.name}. Ctrl+C stops it.")
        asyncio.run(host(service, [server, pages]))


def _user() -> str:
    """Return who is at this machine, in the letters that a token's name may have."""
    from screennet.installation.ledger.traces import local_user

    return re.sub(r"[^\w.@-]+", "_", local_user()).lstrip(".@-")[:100] or "local"


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    has_display = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    return bool(has_display) and sys.stdout.isatty()


def _open_in_browser(link: str, folder: Path) -> None:
    """Go through a private file, since other users can read a program's arguments."""
    import threading
    import webbrowser

    page = folder / "open-console.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={link}">')
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
