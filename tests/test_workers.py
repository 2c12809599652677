"""Downloads do not wait behind long jobs. The workers are real, and the long jobs are held up."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

import pymupdf

from screennet.installation.opening import Access, open_installation
from screennet.marking.options import MarkOptions
from screennet.marking.recipients.ids import Recipient
from screennet.service.jobs import File, FileLimits, MarkJob, ServiceConfig, TraceJob
from screennet.service.long_jobs import LONG_PAGES
from screennet.service.pool import Pool
from screennet.settings import Settings


@dataclass(frozen=True)
class Held:
    """Goes on until its folder has a file called `release`."""

    folder: Path
    is_long: bool

    def run(self, work):
        work.report("started")
        work.turn_long()
        work.report("long")
        while not (self.folder / "release").exists():
            work.check_wanted()
            time.sleep(0.01)
        return "done"


def download(folder, source, pages=()):
    folder.mkdir()
    return MarkJob(
        file=File(folder, str(source), "", None),
        recipient=Recipient.parse("alice"),
        pages=pages,
        keep_text=True,
        caller="dms",
        request_id="",
        pass_on=False,
    )


def test_a_download_passes_traces_and_long_documents(small, tmp_path):
    with pymupdf.open() as book:
        for _ in range(LONG_PAGES + 1):
            book.new_page()
        book.save(book_path := small.with_name("book.pdf"))
    with open_installation(Settings.read(), Access.CREATE):
        limits = FileLimits(allowed=(str(small.parent),), most_bytes=10**7)
    pool = Pool(ServiceConfig(options=MarkOptions(), limits=limits), cores=1)

    async def scenario():
        first, second, third = (asyncio.Queue() for _ in range(3))
        async with pool.running(2):
            holder = asyncio.create_task(pool.run(Held(tmp_path, False), first.put_nowait))
            assert [await first.get(), await first.get()] == ["started", "long"]
            known = asyncio.create_task(pool.run(Held(tmp_path, True), second.put_nowait))
            learnt = asyncio.create_task(pool.run(Held(tmp_path, False), third.put_nowait))
            whole_book = asyncio.create_task(pool.run(download(tmp_path / "a", book_path)))
            await asyncio.sleep(0)

            assert (await pool.run(download(tmp_path / "b", small))).pages == 1
            assert (second.qsize(), third.qsize(), whole_book.done()) == (0, 1, False)
            whole_book.cancel()
            (tmp_path / "release").touch()
            assert await asyncio.gather(holder, known, learnt) == ["done"] * 3
            assert [third.get_nowait() for _ in range(3)] == ["started", "started", "long"]
            assert pool.jobs == 0

    assert TraceJob.is_long
    asyncio.run(asyncio.wait_for(scenario(), 120))
