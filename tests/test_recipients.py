import os
import re
from datetime import datetime
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import screennet
from pages import files_in, named
from screennet.marking.destination import path_of_copy
from screennet.marking.recipients.ids import Recipient, parse_recipients
from screennet.marking.recipients.lists import read_recipients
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
        "alice\n,\nZoë\n;;\n",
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


def listed(tmp_path, text):
    (tmp_path / "list.csv").write_text(text)
    return ids_in(tmp_path / "list.csv")


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [
        ("email", "js.legal@example.org", "js.hr@example.org"),
        ("email", "js@example.org", ""),
        ("email", "", "js@example.org"),
        ("email", "js@example.org", "n/a"),
        ("email,office email", "js@example.org,", ",john@example.org"),
        ("Employee No.", "7", ""),
        ("department", "", "sales"),
        ("Employee No.", "1", "2"),
        ("id", "1", "2"),
        ("department", "law", "sales"),
        ("phone", "555 0100", "555 0199"),
        ("note", "write to js@example.org", "john@example.org"),
    ],
)
def test_namesakes_are_never_one_recipient(tmp_path, heading, first, second):
    with pytest.raises(screennet.UsageError, match=r"line 3: 'JOHN SMITH' has .* on line 2"):
        listed(tmp_path, f"recipient,{heading}\nJohn Smith,{first}\nJOHN  SMITH,{second}\n")


@pytest.mark.parametrize(
    "text",
    [
        "recipient,email,document\nann,Ann@example.org,a/\nann,ann@example.org,b/\n",
        "recipient,email,document\nann,,a/\nann,,b/\n",
        "recipient,name,document\nann@example.org,Ann,a/\nann@example.org,,b/\n",
        "recipient,email,phone,document\nann,a@example.org,555,a/\nann,a@example.org,,b/\n",
        "recipient,note,document\nann,write to ann@example.org,a/\nann,,b/\n",
        "No.,recipient,document\n1,ann,a/\n2,ann,b/\n",
        "recipient,note,date added,document\nann,asked,1/2/24,a/\nann,was a.pdf,3/4/24,b/\n",
        "email,team,document\nann@example.org,law,a/\nann@example.org,sales,b/\n",
        "id,recipient,email,role\n1,ann,ann@example.org,owner\n2,ann,ann@example.org,reader\n",
    ],
)
def test_one_person_may_have_several_rows(tmp_path, text):
    assert len(set(listed(tmp_path, text))) == 1


@pytest.mark.parametrize(
    "cell",
    [
        *("#N/A", "#REF!", "#DIV/0!", "#NAME?", "#NV", "#¡VALOR!", "#####", "Err:502", "=A1"),
        *("1.23457E+11", "1,23457E+11", "1E+15", "4.2e11", "N/A", "NULL", "TBD", "-", "0"),
    ],
)
def test_what_stands_in_for_a_lost_id_is_refused(tmp_path, cell):
    for text in (f"recipient;document\nann;a/\n{cell};b/\n", f'ann\nbo\n"{cell}"\n'):
        with pytest.raises(screennet.UsageError, match=f"line 3: {re.escape(repr(cell))}"):
            listed(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("recipient,document\nann,#REF!\n", "line 2: '#REF!' under 'document'"),
        ("recipient,staff no\nJo,1.2E+11\nJo,1.2E+11\n", r"line 3: '1.2E\+11' under 'staff no'"),
        ("recipient,name\njo@example.org,Jo\njo@example.org,Joan\n", "line 3: .* 'Joan'"),
        ('Ann Roy\n"Bo Li\nsecond line"\nCy Po', "line 3: a cell spans lines"),
        ("recipient,email\nJo,jo@example.org\nJo,\n", "line 3: 'Jo' has nothing under 'email'"),
        ("recipient\nann\nbo\x1b\n", "line 3: recipient"),
    ],
)
def test_an_error_names_its_row(tmp_path, text, cause):
    with pytest.raises(screennet.UsageError, match=cause):
        listed(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Distribution list\nalice\nbob", 1),
        ("Distribution List\nAnn Roy\nBo Li", 1),
        ("Board Pack March 2024\n\nAnn Roy\nBo Li", 1),
        ("Project Falcon\nalice\nbob", 1),
        ("Falcon\nann@example.org\nbo@example.org", 1),
        ("Verteiler\nalice", 1),
        ("Project Falcon\nAnn Roy\nBo Li", 1),
        ("Project Falcon\nalice", 1),
        ("Audit Committee\nAnn Roy\nLegal Team\nBo Li", 1),
        ("Blue Falcon\n\nAnn Roy\nBo Li", 1),
        ("Blue Falcon\r\n,\r\nAnn Roy\r\nBo Li\r\n\r\nCy Po", 1),
        ("Blue Falcon\n===========\nAnn Roy", 1),
        ("Blue Falcon\n~~~\nAnn Roy", 1),
        ("Blue Falcon\nAnn Roy;\nBo Li;", 1),
        ("Blue Falcon,,\nAnn Roy\nBo Li", 1),
        ("Blue Falcon\n  Ann Roy\n  Bo Li", 1),
        ("Blue Falcon\n- Ann Roy\n- Bo Li", 1),
        ('Blue Falcon\n"Roy, Ann"\n"Li, Bo"', 1),
        ("BLUE FALCON\nAnn Roy\nBo Li", 1),
        ("Blue Falcon 2\nAnn Roy\nBo Li", 1),
        ("Acme - Falcon\nAnn Roy\nBo Li", 1),
        ("Falcon\nalice\nbob", 1),
        ("Falcon\nAnn Roy\nLudwig van der Berg", 1),
        ("London\nAnn Roy\nBo Li\n\nParis\nCy Po", 1),
        ("Reviewers\nAnn Roy\nBo Li", 1),
        ("Full name\nAnn Roy\nBo Li", 1),
        ("User\nalice\nbob", 1),
        ("Send to:\nAnn Roy", 1),
        ("alice\n#bob\ncarol", 2),
        ("alice\nbob # until May", 2),
        ("alice\n[legal]\nbob", 2),
        ("alice\n-----\nbob", 2),
        ("alice\nbob\n~ ~ ~\ncarol", 3),
        ("alice\nlegal/\nbob", 2),
        ("Ann Roy\nBo Li\nKeep this sorted.", 3),
        ("ann@example.org\nOutside Counsel\nbo@example.org", 2),
        ("recipient\nalice\nTotal: 1", 3),
        ("recipient\nalice\nLast updated 3 May", 3),
    ],
)
def test_a_title_or_a_remark_never_becomes_a_recipient(tmp_path, text, line):
    with pytest.raises(screennet.UsageError, match=f"line {line}: "):
        listed(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "# Readers, as of May\nalice\n// left: bob\n#\nZoë\n",
        "## Readers\nrecipient\nalice\n# bob\nZoë\n",
        "# name, team\nrecipient,document\nalice,a/\n# bob,b/\nZoë,c/\n",
        "```csv\nalice\nZoë\n```\n",
        "note,recipient\n# 1,alice\n# a comment\n,Zoë\n",
    ],
)
def test_comments_are_left_out(tmp_path, text):
    assert listed(tmp_path, text) == ["alice", "Zoë"]


@pytest.mark.parametrize(
    "ids",
    [
        ["Ann Roy", "Ludwig van der Berg", "Maria della Valle", "Dr. Bo Li Jr.", "Nan", "Null"],
        ["alice", "bob", "Mary Jane Watson", "ann roy", "R/D", "Agent #7", "#12", "12E45"],
        ["Legal team", "Finance team", "Outside counsel"],
        ["ann@example.org", "list@example.org", "Bo Li <bo@example.org>", "carol"],
        ["0", "1", "007", "2024"],
        ["2024", "2025", "2026"],
        ["Noe", "Acme Trading Co. Ltd.", "Bank of England", "山田 太郎"],
        ["Ann Roy", "bob"],
        ["admin", "user1", "user2"],
        ["Ann Roy", "Bo Li", "Legal Team", "Cher"],
        ["April May", "June Sales", "Justin Case", "Anne-Marie O'Neil"],
        ["Alice", "Bob", "Carol"],
        ["ANN ROY", "BO LI", "CY PO"],
        ["Legal Team", "Finance Team", "Audit Committee", "Ann Roy"],
        ["山田太郎", "佐藤花子", "鈴木一郎"],
    ],
)
def test_ordinary_ids_need_no_heading(tmp_path, ids):
    assert listed(tmp_path, "\n".join(ids)) == ids


def test_below_a_heading_an_id_may_read_like_a_title(tmp_path):
    assert listed(tmp_path, "recipient\nMailing list\nann\nbo") == ["Mailing list", "ann", "bo"]


@pytest.mark.parametrize(
    "text",
    [
        "Ann Roy\n\nBo Li\n\nCy Po\n",
        "\nAnn Roy\nBo Li\n\nCy Po\n",
        " Ann Roy\nBo Li\nCy Po\n",
        "Ann Roy,\nBo Li,\nCy Po\n",
        "# Legal\nAnn Roy\n\n# Sales\nBo Li\nCy Po\n",
        "recipient\nAnn Roy\n\nBo Li\nCy Po\n",
    ],
)
def test_spacing_that_sets_no_title_apart_does_no_harm(tmp_path, text):
    assert listed(tmp_path, text) == ["Ann Roy", "Bo Li", "Cy Po"]


@pytest.mark.parametrize("name", ["blue-falcon.txt", "BlueFalcon_v2.csv", "Falcon readers.csv"])
def test_a_line_that_the_file_is_named_after_is_a_title(tmp_path, name):
    (tmp_path / name).write_text("Blue Falcon\nAnn Roy\nBo Li\n")
    with pytest.raises(screennet.UsageError, match=r"line 1: .* is named after it"):
        ids_in(tmp_path / name)


@pytest.mark.parametrize("name", ["anna-and-bo.txt", "anna/list.txt"])
def test_a_file_may_be_named_after_its_ids_or_lie_in_the_folder_of_one(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("Anna Roy\nBo Li\n")
    assert ids_in(tmp_path / name) == ["Anna Roy", "Bo Li"]
