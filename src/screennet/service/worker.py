"""A worker process. It says that it is ready, takes a job, answers, and starts over."""

import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import cast

from screennet.documents.isolation.readers import start_reader_early
from screennet.index.segment_store import update_index
from screennet.installation.opening import Access, Installation, open_installation
from screennet.runtime.allocator import reuse_freed_memory
from screennet.runtime.threads import using_cores
from screennet.service.handlers import Handlers
from screennet.service.jobs import ServiceConfig
from screennet.service.refusals import refusal_of
from screennet.service.work import Job, Signal, Work
from screennet.settings import Settings


def take_jobs(server: Connection, config: ServiceConfig) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the server lets calls finish, then ends this
        signal.signal(number, signal.SIG_IGN)
    reuse_freed_memory()
    start_reader_early()

    job: Job[object] | None = None
    with ExitStack() as opened, suppress(EOFError, ConnectionError):

        @cache  # An error is not cached, so after an outage the next job opens it again.
        def open_handlers() -> tuple[Installation, Handlers]:
            installation = opened.enter_context(open_installation(Settings.read(), Access.EXISTING))
            return installation, Handlers(installation, config)

        while True:
            server.send(Signal.READY)
            while isinstance(message := server.recv(), Signal):  # too late for the last job
                pass
            job, cores, is_long = cast(tuple[Job[object], int, bool], message)
            tempfile.tempdir = str(job.folder)
            with using_cores(cores):
                try:
                    work = Work(*open_handlers(), server, is_long=is_long)
                    answer = job.run(work)
                except Exception as error:
                    server.send(refusal_of(error))
                    continue
                server.send(answer)
                if work.has_added_pages and (trouble := update_index(work.installation)):
                    print(f"warning: {trouble}", file=sys.stderr)
    if job:  # the server died, and may not have cleared up
        shutil.rmtree(job.folder, ignore_errors=True)
