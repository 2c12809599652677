"""The ledger's locks on PostgreSQL, reached directly and through PgBouncer."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

import screennet
from pages import memo
from screennet.errors import ServiceError
from screennet.installation.ledger import postgres as ledger_on_postgres
from screennet.installation.ledger.database import connect
from servers import PgBouncer, has, query, started

POOL = 20
COUNT = sa.text("SELECT n FROM counter")
HERE = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
HOLDERS = f"FROM pg_locks WHERE locktype = 'advisory' AND {HERE}"
HOLD = """
import sys
from screennet.installation.ledger.database import connect
with connect(sys.argv[1]).lock("a"):
    print("held", flush=True)
    input()
"""


@pytest.fixture(params=["direct", "session", "transaction"])
def url(request, postgres, ledger_url):
    """A database with one counter in it."""
    query(ledger_url, "CREATE TABLE counter AS SELECT 0 AS n")
    if request.param == "direct":
        yield ledger_url
        return
    if not has("pgbouncer"):
        pytest.skip("PgBouncer is not installed")
    with started(PgBouncer, postgres, request.param) as pooler:
        yield pooler.before(ledger_url)


@pytest.fixture
def worker(url):
    """Open the database as another process would."""
    with ExitStack() as opened:
        yield lambda: opened.enter_context(closing(connect(url)))


def count_one(database):
    """Read and write in two transactions, so that only a lock keeps the count right."""
    [(seen,)] = database.rows(COUNT)
    with database.writing() as connection:
        connection.execute(sa.text(f"UPDATE counter SET n = {seen + 1}"))


def count_under_lock(database):
    with database.lock("a"):
        count_one(database)


def test_as_many_lock_holders_as_the_pool_has_connections_can_all_work(worker, ledger_url):
    everyone_holds = threading.Barrier(POOL, timeout=60)

    def work(number):
        database = worker()
        with database.lock(f"document {number}"), ThreadPoolExecutor(2) as threads:
            everyone_holds.wait()
            list(threads.map(count_under_lock, [database] * 2))
            everyone_holds.wait()

    with ThreadPoolExecutor(POOL) as pool:
        list(pool.map(work, range(POOL)))
    assert query(ledger_url, "SELECT n FROM counter") == [(2 * POOL,)]
    assert query(ledger_url, f"SELECT count(*) {HOLDERS}") == [(0,)]


def test_more_workers_than_the_pool_has_connections_take_turns(worker, ledger_url, monkeypatch):
    monkeypatch.setattr(ledger_on_postgres, "RECONNECT_SECONDS", 0)
    with ThreadPoolExecutor(POOL + 5) as pool:
        list(pool.map(count_under_lock, [worker() for _ in range(POOL + 5)]))
    assert query(ledger_url, "SELECT n FROM counter") == [(POOL + 5,)]


def test_a_lock_outlasts_commits_errors_snapshots_and_an_idle_timeout(worker, ledger_url):
    name = ledger_url.rpartition("/")[2]
    query(ledger_url, f"ALTER DATABASE {name} SET idle_in_transaction_session_timeout = 1000")
    holder, other = worker(), worker()
    with ThreadPoolExecutor() as pool, holder.lock("a"):
        rivals = [pool.submit(count_under_lock, database) for database in (holder, other)]
        count_one(holder)
        with pytest.raises(ServiceError, match="division by zero"), holder.writing() as connection:
            connection.execute(sa.text("UPDATE counter SET n = 7; SELECT 1 / 0"))
        with holder.snapshot() as connection:
            assert connection.scalar(COUNT) == 1
            query(ledger_url, "UPDATE counter SET n = 2")
            assert connection.scalar(COUNT) == 1
        assert holder.rows(sa.text("SHOW transaction_isolation")) == [("read committed",)]
        assert not wait(rivals, timeout=1.3).done
    assert [rival.result() for rival in rivals] == [None, None]
    assert holder.rows(COUNT) == [(4,)]


def test_a_killed_process_lets_go(url, worker):
    command, pipe = [sys.executable, "-c", HOLD, url], subprocess.PIPE
    with ThreadPoolExecutor() as pool, subprocess.Popen(command, stdin=pipe, stdout=pipe) as holder:
        assert holder.stdout.readline() == b"held\n"
        waiting = pool.submit(count_under_lock, worker())
        assert not wait([waiting], timeout=0.3).done
        holder.send_signal(signal.SIGKILL)
        waiting.result(timeout=30)


def test_a_lost_lock_is_an_error_and_the_next_one_works(worker, ledger_url):
    database = worker()
    with pytest.raises(ServiceError, match="a lock went with"), database.lock("a"):
        query(ledger_url, f"SELECT pg_terminate_backend(pid, 5000) {HOLDERS}")
    count_under_lock(database)
    assert database.rows(COUNT) == [(1,)]


def test_a_query_can_run_within_another(worker):
    database = worker()
    with database.reading() as connection:
        rows = connection.execution_options(yield_per=1).execute(sa.text("VALUES (1), (2)"))
        assert [(n, *database.rows(COUNT)[0]) for (n,) in rows] == [(1, 0), (2, 0)]


@pytest.mark.parametrize("url", ["session", "transaction"], indirect=True)
def test_marking_on_many_cores_needs_just_the_pools_last_connection(s3, url, worker, monkeypatch):
    monkeypatch.setenv("SCREENNET_LEDGER", url)
    monkeypatch.setenv("SCREENNET_CORES", "4")
    for seed in range(2):
        s3.docs.put(f"{seed}.pdf", memo(seed))
    with ExitStack() as others:
        for number in range(POOL - 1):
            others.enter_context(worker().lock(f"document {number}"))
        result = screennet.mark(s3.docs.url, to=["alice", "bob"], out=s3.out.url)
    assert (len(result.copies), result.failures) == (4, ())
