"""`screennet serve`."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from screennet.engines.endpoint import DEFAULT_PORT
from screennet.errors import ScreenNetError, UsageError
from screennet.frontends.cli.output import complain, needing_extra, say

POLL_SECONDS = 1

File = Path | None
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]
Host = Annotated[str, Option(help="The address to listen on.")]
Cert = Annotated[File, Option(metavar="PEM", help="The certificate, for TLS.")]
CertKey = Annotated[File, Option(metavar="PEM", help="The certificate's key.")]
ClientCa = Annotated[File, Option(metavar="PEM", help="Admit only clients it signed.")]


def serve(
    port: Port = DEFAULT_PORT,
    host: Host = "127.0.0.1",
    socket: Annotated[File, Option(metavar="PATH", help="A Unix socket, and no port.")] = None,
    models: Annotated[
        File, Option(metavar="FOLDER", help="Numbered SavedModels, in place of the installation's.")
    ] = None,
    max_batch_size: Annotated[int, Option(min=1, help="The most tiles in a batch.")] = 32,
    queue: Annotated[int, Option(min=1, help="The most requests running or waiting.")] = 64,
    max_threads: Annotated[int, Option(min=1, help="The most calls at once.")] = 64,
    tensor_content: Annotated[bool, Option(help="Reply in bytes, not repeated fields.")] = False,
    cert: Cert = None,
    key: CertKey = None,
    client_ca: ClientCa = None,
) -> None:
    """Stand in for TensorFlow Serving, on the CPU. New versions are loaded as they appear."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with needing_extra("serving"):
        from screennet.learning.model_server.server import Options, Socket, serving
        from screennet.learning.model_server.sessions import Versions
        from screennet.runtime.listener import Listener

    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    if socket and (cert or key or client_ca):
        raise UsageError(
            "--socket has no TLS: its folder's permissions decide who may connect; "
            "leave out the TLS options"
        )
    listener = Socket(socket) if socket else Listener(host, port, cert, key, client_ca)
    options = Options(max_batch_size, queue, tensor_content, max_threads)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with _folder_of_versions(models) as (folder, refresh):
        versions = Versions(folder, complain, max_batch_size)
        refresh()
        versions.poll()
        if not versions.available:
            raise UsageError(
                f"{folder} has no numbered SavedModel that loads; make one with `screennet export`"
            )
        with serving(versions, listener, options) as address:
            say(f"Serving on {address}")
            while not stopping.wait(POLL_SECONDS):
                try:
                    refresh()
                    versions.poll()
                except (ScreenNetError, OSError) as error:  # what is loaded is still served
                    complain(f"warning: {error}")


@contextmanager
def _folder_of_versions(given: Path | None) -> Iterator[tuple[Path, Callable[[], object]]]:
    """Yield the folder to serve, and a call that brings it up to date."""
    from screennet.engines.release import Release
    from screennet.installation.promotions import open_releases, served_releases
    from screennet.learning.model_server.versions import sync
    from screennet.runtime.leftovers import scratch_folder
    from screennet.settings import Settings

    if given:
        yield given, lambda: None
        return
    settings = Settings.read()
    with scratch_folder() as folder:
        if settings.release:
            sync(folder, {1: Release.open(settings.release)})
            yield folder, lambda: None
        else:
            with open_releases(settings) as records:
                yield folder, lambda: sync(folder, served_releases(records))
