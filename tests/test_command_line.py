import json
import os
import pty
import subprocess
import sys

import pytest

from pages import copy_of, files_in, save, scan
from screennet.runtime.digests import digest_file

COMMAND = [sys.executable, "-m", "screennet"]


def run(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)


def test_mark_reports_copies_and_failures(small, tmp_path):
    bad = tmp_path / "[red]two\nlines.png"
    bad.write_bytes(small.read_bytes()[:500])
    (tmp_path / "list.txt").write_text("bob\n")
    out = tmp_path / "out"
    options = ["--to", "alice", "--recipients", tmp_path / "list.txt", "--out", out]
    done = run("mark", bad, small, *options, "--json")
    assert done.returncode == 1
    result = json.loads(done.stdout)
    error = result["failures"][0]["error"]
    assert error.startswith("damaged or truncated: the PNG stops before its picture does")
    assert result == {
        "copies": [
            {
                "source": str(small),
                "recipient": name,
                "path": str(path),
                "sha256": digest_file(path),
            }
            for name, path in ((name, out / name / small.name) for name in ("alice", "bob"))
        ],
        "failures": [{"source": str(bad), "error": error}],
        "warnings": [],
        "skipped": [],
    }
    [line] = done.stderr.splitlines()
    assert "[red]two\\nlines.png: damaged" in line
    done = run("mark", small, *options)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"2 copies in {out}\n", "")


def test_mark_exits_2_when_it_cannot_start(small, tmp_path, home):
    done = run("mark", small, "--out", tmp_path / "out")
    [line] = done.stderr.splitlines()
    assert (done.returncode, line.startswith("error: no recipients were given; ")) == (2, True)
    done = run("mark", small, "--to", "a", "--out", tmp_path / "out", "--strength", "nan")
    assert (done.returncode, "strength" in done.stderr) == (2, True)
    assert not home.exists()


@pytest.mark.slow
def test_trace_prints_a_line_for_each_leak_and_exits_by_the_worst(small, tmp_path):
    copy, source = copy_of(small, "bob"), small
    stranger = save(scan(77, (300, 400)), tmp_path / "stranger.png")
    done = run("trace", copy, source, stranger, tmp_path / "absent.jpg", "--json")
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 2
    assert [v["verdict"] for v in verdicts] == ["identified", "inconclusive", "no-match", "error"]
    assert verdicts[0]["leak"] == str(copy)
    assert verdicts[0]["pages"] == [{"document": str(source), "page": 1}]
    assert verdicts[0]["recipients"][0].keys() == {"id", "document", "score", "error_bound"}
    assert run("trace", copy, source).returncode == 1
    done = run("trace", copy)
    assert (done.returncode, "the copy issued to bob" in done.stdout) == (0, True)


def test_a_terminal_shows_progress(small, tmp_path):
    ours, theirs = pty.openpty()
    arguments = ["mark", small, "--to", "alice", "--out", tmp_path / "out", "--json"]
    done = subprocess.run(
        [*COMMAND, *arguments],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    )
    assert len(json.loads(done.stdout)["copies"]) == 1
    os.set_blocking(ours, False)
    assert b"Marking" in os.read(ours, 4096)


@pytest.mark.slow
def test_the_demo_runs_twice_and_leaves_the_users_ledger_alone(tmp_path, home):
    for _ in range(2):
        done = run("demo", "--out", tmp_path / "demo")
        assert (done.returncode, "the copy issued to bob" in done.stdout) == (0, True)
    assert {"original.png", "copy.png", "photo.jpg"} < set(files_in(tmp_path / "demo"))
    assert not home.exists()


def test_marking_and_tracing_load_no_training_or_airflow_code(small, tmp_path):
    program = (
        "import sys, screennet; source, out = sys.argv[1:];"
        "screennet.mark(source, to='a', out=out); print(screennet.trace(out)[0].verdict);"
        "print({'keras', 'tensorflow', 'airflow'} & sys.modules.keys(), callable(screennet.mark))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, small, tmp_path / "out"])
    assert output.split() == [b"identified", b"set()", b"True"]
