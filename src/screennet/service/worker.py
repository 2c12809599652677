"""A worker process. It says that it is ready, takes a job, answers, and starts over.

Anything that the server sends during a job means that the job is no longer wanted.
"""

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
from screennet.service.jobs import Job, MarkJob, Recorded, ServiceConfig
from screennet.service.refusals import Reason, RefusalError, refusal_of
from screennet.settings import Settings
from screennet.tracing.verdict import Verdict

READY, UNWANTED = "ready", "unwanted"

Answer = Recorded | Verdict | RefusalError


def work(server: Connection, config: ServiceConfig) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the server lets calls finish, then ends this
        signal.signal(number, signal.SIG_IGN)
    reuse_freed_memory()
    start_reader_early()

    job: Job | None = None
    with ExitStack() as opened, suppress(EOFError, ConnectionError):

        @cache  # An error is not cached, so after an outage the next job opens it again.
        def open_handlers() -> tuple[Installation, Handlers]:
            installation = opened.enter_context(open_installation(Settings.read(), Access.EXISTING))
            return installation, Handlers(installation, config)

        while True:
            server.send(READY)
            while (message := server.recv()) == UNWANTED:
                pass
            job, cores = cast(tuple[Job, int], message)
            tempfile.tempdir = str(job.file.folder)  # so that even a kill leaves no page behind
            with using_cores(cores):
                try:
                    answer = _answer(open_handlers()[1], job, server)
                except Exception as error:
                    answer = refusal_of(error)
                server.send(answer)
                if isinstance(answer, Recorded) and (trouble := update_index(open_handlers()[0])):
                    print(f"warning: {trouble}", file=sys.stderr)
    if job:  # the server died, and may not have cleared up
        shutil.rmtree(job.file.folder, ignore_errors=True)


def _answer(handlers: Handlers, job: Job, server: Connection) -> Answer:
    def check_wanted() -> None:
        if server.poll():
            raise RefusalError(Reason.CANCELLED, "the call has ended")

    return handlers.mark(job, check_wanted) if isinstance(job, MarkJob) else handlers.trace(job)
