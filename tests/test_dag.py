"""The watermark DAG, run by Airflow itself in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pages import files_in, named

ROOT = Path(__file__).parents[1]
RUN = """
import json, runpy, sys
run = runpy.run_path(sys.argv[1])["dag"].test(run_conf=json.loads(sys.argv[2]))
print("STATE", str(run.state))
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    settings = {
        "AIRFLOW_HOME": str(tmp_path_factory.mktemp("airflow")),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    }

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], env=os.environ | settings, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    python("-m", "airflow", "db", "migrate")
    return lambda **conf: python(
        "-c", RUN, ROOT / "dags" / "screennet_watermark.py", json.dumps(conf)
    )


def test_the_dag_marks_a_folder(airflow, small, tmp_path, home):
    ids = ["007", "{{ 1 + 1 }}"]
    log = airflow(source=str(small.parent), recipients=ids, out=str(tmp_path / "out"))
    assert "STATE success" in log
    assert files_in(tmp_path / "out") == [f"{name}/letter.png" for name in ids]
    assert named(tmp_path / "out" / "007") == ["007"]
    assert (home / "key").read_text().strip() not in log


def test_a_bad_document_fails_the_run_after_the_others_are_marked(airflow, small, tmp_path):
    (small.parent / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    log = airflow(source=str(small.parent), recipients=["alice"], out=str(tmp_path / "out"))
    assert "STATE failed" in log
    assert "broken.pdf: damaged" in log
    assert files_in(tmp_path / "out") == ["alice/letter.png"]
