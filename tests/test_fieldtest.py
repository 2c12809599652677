import json

import pytest

from pages import read, save, scan
from releases import another_release
from screennet.camera import screenshot
from screennet.installation.promotions import open_releases, promote
from screennet.learning.captures.store import CaptureStore
from screennet.learning.retraining.scores import score_captures
from screennet.settings import Settings


@pytest.mark.slow
def test_each_photo_gets_a_margin_and_the_real_ledger_is_left_alone(run, small, tmp_path):
    release, kit = another_release(tmp_path / "release"), tmp_path / "test"
    with open_releases(Settings.read()) as records:
        promote(records, str(tmp_path / "release"))
        assert "4 sheets" in run("fieldtest", "make", kit, small).stdout
        assert not records.ledger.history.has_documents()
    with open_releases(Settings.of(kit / "home")) as records:
        assert {one.release for one in records.ledger.history.receipts()} == {release.id}
    assert "no photos in" in run("fieldtest", "read", kit, code=2).stderr

    save(screenshot(read(kit / "sheets/tester" / small.name)), kit / "photos/a-marked.png")
    assert "1 of 1 photo would name" in run("fieldtest", "read", kit).stdout
    alone = json.loads(run("fieldtest", "read", kit, "--json", "--recipients", 1).stdout)

    save(read(small), kit / "photos/b-unmarked.png")
    save(scan(77, (420, 540), letters=12), kit / "photos/c-other.png")
    (kit / "photos/d-torn.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    said = run("fieldtest", "read", kit, "--json", code=1).stdout
    marked, unmarked, other, torn = map(json.loads, said.splitlines())
    assert (marked["sheet"], marked["margin"] > 0 > unmarked["margin"]) == (small.name, True)
    assert (other["problem"], torn["score"]) == ("no sheet was found in it", None)
    assert alone["margin"] == pytest.approx(marked["margin"] + 1, abs=0.1)

    (kit / "photos/b-unmarked.png").unlink()
    added = run("fieldtest", "add", kit, code=1)
    assert "1 capture of 1 page" in added.stdout
    assert ["c-other.png" in line for line in added.stderr.splitlines()] == [True, False]
    with open_releases(Settings.read()) as records:
        [capture] = CaptureStore(records).all()
        assert (capture.is_leak, capture.encoder) == (False, release.encoder)
        assert score_captures(release, [[capture.id]], records.store) > 10


def test_a_folder_that_is_in_use_or_is_no_field_test_is_refused(run, small):
    assert "is not empty" in run("fieldtest", "make", small.parent, code=2).stderr
    assert "is not a field test" in run("fieldtest", "read", small.parent, code=2).stderr
