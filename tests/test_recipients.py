import os
from datetime import datetime
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import screennet
from pages import files_in, named
from screennet.mark.destination import path_of_copy
from screennet.mark.recipient_lists import read_recipients
from screennet.mark.recipients import Recipient, parse_recipients
from screennet.storage import LocalLocation
from screennet.storage.s3 import S3Location


def ids_in(path):
    return [grant.recipient for grant in read_recipients(LocalLocation(path))]


def test_ids_that_look_like_paths_stay_inside_the_output_folder(small, tmp_path):
    ids = ["..", "../up", str(tmp_path / "root"), "a/b", "a%2Fb", "a\\b", "NUL", "dot."]
    result = screennet.mark(small, to=ids, out=tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]
    assert [name.count("/") for name in files_in(tmp_path / "out")] == [1] * len(ids)
    assert named(result.copies[1].path) == ["../up"]


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.text("aA./\\%2Ff:c", min_size=1, max_size=5), min_size=1, max_size=30))
def test_each_recipient_has_one_folder_of_their_own(typed):
    folders = [recipient.folder for recipient in parse_recipients(typed)]
    assert len({folder.lower().rstrip(".") for folder in folders}) == len(folders)
    for folder in folders:
        assert PurePosixPath(folder).parts == PureWindowsPath(folder).parts == (folder,)
        assert not folder.startswith(".")


STEPS = st.text("aA.%\\ é~*", min_size=1, max_size=4)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(min_size=1, max_size=12), st.lists(STEPS | st.just(""), min_size=1, max_size=4))
def test_any_key_for_any_recipient_is_refused_or_stays_in_their_folder(typed, steps):
    try:
        recipient = Recipient.parse(typed)
    except screennet.UsageError:
        return
    key, out = "/".join(steps), LocalLocation(Path("/out"))
    found = {"Key": f"in/{key}", "ETag": "1", "Size": 1, "LastModified": datetime.now()}
    source = S3Location(None, "bucket", "in")._source(found, key, lambda _: None)
    if source and not source.problem:
        parts = Path(os.path.normpath(path_of_copy(out, source, recipient).path)).parts
        assert parts == ("/", "out", recipient.folder, *filter(None, steps))
    assert Recipient.parse(recipient.name) == recipient


def test_spellings_of_one_id_are_one_recipient():
    typed = ["Zoë Roy", " zoe\u0308  roy", "ZOË\u00a0ROY\u200b", "Weiß", "Weiss"]
    assert [r.name for r in parse_recipients(typed)] == ["Zoë Roy", "Weiß", "Weiss"]


@pytest.mark.parametrize("typed", ["", "  ", "a\0b", "a\x1b[2J", "x" * 201, "caf\udce9"])
def test_an_unusable_id_is_refused(typed):
    with pytest.raises(screennet.UsageError, match="recipient"):
        Recipient.parse(typed)


@pytest.mark.parametrize(
    "text",
    [
        "alice\nZoë\n",
        "\ufeffalice\r\n\r\n  Zoë  ",
        "alice\rZoë\r",
        "Email\nalice\nZoë\n",
        "recipient\nalice\nZoë\n",
        'team,Recipient\n"law, east",alice\n,\nsales,Zoë\n',
        "Readers in May;\nrecipient;team\nalice;law, east\nZoë;sales\n",
        "recipient\tteam\nalice\tlaw\nZoë\t\n",
        "team,email\nlaw,alice\nteam,email\nsales,Zoë\n",
        "alice,,\nZoë,,\n",
        "sep=;\r\nRECIPIENT;Team\r\nalice;law\r\n;\r\nZoë;sales\r\n",
        "sep=,\nrecipient\nalice\nZoë\n",
        "Empfänger\nalice\nZoë\n",
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    assert ids_in(tmp_path / "list.csv") == ["alice", "Zoë"]


def test_a_quoted_id_keeps_its_comma(tmp_path):
    (tmp_path / "list.csv").write_text('"Roy, Ann"\nbob\n')
    assert ids_in(tmp_path / "list.csv") == ["Roy, Ann", "bob"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"alice\nRoy, Ann\n", "line 2: more columns"),
        (b"reader,team\nalice,law\n", "line 1: more columns"),
        (b"name,email\nAl,al@example.org\n", "line 1: head just one column"),
        (b"Readers in May\nemail\nalice\n", "line 2: remove the lines above"),
        (b"recipient,team\nalice,law\n,sales\n", "line 3: the recipient is missing"),
        (b'"alice\nbob\n', "quote"),
        ("Zoë\n".encode("cp1252"), "not UTF-8"),
        ("alice\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(screennet.UsageError, match=cause):
        ids_in(tmp_path / "list.csv")
