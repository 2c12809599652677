"""A list that says who may see which documents."""

import pytest

import screennet
from pages import files_in, memo
from screennet.marking.recipients.audience import Audience, Grant
from screennet.marking.recipients.lists import read_recipients
from screennet.storage import LocalLocation, Source, Storage

NAMES = [
    "a.pdf",
    "legal/b.pdf",
    "legal/old/c.pdf",
    "legal-2/d.pdf",
    "cafe\u0301/e.pdf",
    "legal\\f.pdf",
]


@pytest.mark.parametrize(
    ("documents", "allowed"),
    [
        ("*", "abcdef"),
        ("a.pdf", "a"),
        ("legal", "bc"),
        ("legal/", "bc"),
        ("./legal/old", "c"),
        ("legal\\old\\", "c"),
        ("legal/*", "bc"),
        ("legal*", "bcdf"),
        ("caf\u00e9", "e"),
        ("s3://docs/in/legal/", "bc"),
        ("s3://docs/in/legal-*", "d"),
        ("s3://docs", "abcdef"),
        ("s3://doc", ""),
        ("s*", ""),
        ("/", ""),
        ("leg", ""),
        ("Legal", ""),
        ("b.pdf", ""),
    ],
)
def test_a_pairing_gives_what_it_names_and_no_more(documents, allowed):
    audience, storage = Audience([Grant("alice", documents)]), Storage(lambda: None)
    sources = [Source(storage.at(f"s3://docs/in/{name}"), name) for name in NAMES]
    assert "".join(s.relative[-5] for s in sources if audience.of(s)) == allowed
    assert audience.unmatched() == ([] if allowed else [f"no document matches {documents!r}"])


def test_each_recipient_gets_only_their_documents(tmp_path):
    for seed, name in enumerate(NAMES[:3]):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(memo(seed))
    (tmp_path / "in" / "nobodys.pdf").write_bytes(b"never opened")
    listing = tmp_path / "in" / "list.csv"
    listing.write_text(
        "recipient,document\nann,legal/\nbo,a.pdf\nBo,legal/old\nann,legal/b.pdf\ncy,lgeal\n"
    )
    result = screennet.mark(tmp_path / "in", recipients=listing, out=tmp_path / "out")
    expected = ["ann/legal/b.pdf", "ann/legal/old/c.pdf", "bo/a.pdf", "bo/legal/old/c.pdf"]
    assert (files_in(tmp_path / "out"), result.failures) == (expected, ())
    assert [warning.message for warning in result.warnings] == ["no document matches 'lgeal'"]


@pytest.mark.parametrize(
    "text",
    [
        "recipient,document\nann,legal/\nbo,a b.pdf\n",
        "\ufeffWho sees what;\r\nPrefix ;Recipient\r\n legal/;ann\r\n;\r\na b.pdf;bo\r\n",
        "recipient,E-mail Address,Job title,Notes,spare,file\nann,a,b,c,,legal/\nbo,,,,,a b.pdf\n",
        "email,team,prefix,document\nann,law,legal/,\nbo,,,a b.pdf\n",
    ],
)
def test_pairings_as_people_save_them(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    grants = read_recipients(LocalLocation(tmp_path / "list.csv"))
    assert grants == [Grant("ann", "legal/"), Grant("bo", "a b.pdf")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("recipient,document\nann,legal\nbo,\n", "line 3: the document is missing"),
        ("recipient,document\nann,legal\nbo\n", "line 3: the document is missing"),
        ("recipient,document\nann,a.pdf,b.pdf\n", "line 2: more columns"),
        ("recipient,folder,file\nann,legal,b.pdf\n", "line 2: give one document or folder a line"),
        ("recipient,allowed documents\nann,legal\n", "if the column 'allowed documents'"),
        ("recipient,doc_id\nann,legal\n", "if the column 'doc_id'"),
        ("recipient,pièces\nann,legal/\n", "if the column 'pièces'"),
        ("recipient,\nann,b.pdf\n", "if the column ''"),
        ("recipient,prefx\nann,legal/2024\n", "if the column 'prefx'"),
        ("recipient,name\nann,b.pdf\n", "if the column 'name'"),
        ("recipient,document,exclude\nann,*,hr\n", "if the column 'exclude'"),
        ("recipient,document,allowed\nann,legal,no\n", "if the column 'allowed'"),
        ("document\nlegal/\n", "line 1: no column is headed"),
        ("ann,legal/\n", "line 1: more columns"),
    ],
)
def test_a_list_that_might_restrict_is_never_read_as_giving_everything(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(screennet.UsageError, match=cause):
        read_recipients(LocalLocation(tmp_path / "list.csv"))


def audience_of(tmp_path, heading, cell):
    (tmp_path / "list.csv").write_text(f'recipient,{heading}\nann,\nbo,"{cell}"\n')
    audience = Audience(read_recipients(LocalLocation(tmp_path / "list.csv")))
    return [audience.of(Source(LocalLocation(tmp_path / name), name)) for name in NAMES]


@pytest.mark.parametrize("heading", ["note", "Comments", "department"])
@pytest.mark.parametrize(
    "cell",
    ["*", "hr/", "hr/2024", "hr\\pay", "only hr/ please", "x.PDF", "min-*", "s3://b", "Legal/Old"],
)
def test_paths_under_a_descriptive_heading_do_not_give_everything(tmp_path, heading, cell):
    with pytest.raises(screennet.UsageError, match=f"line 3: .* if the column '{heading}'"):
        audience_of(tmp_path, heading, cell)


@pytest.mark.parametrize("cell", ["legal", "Legal only", "hr; old", "caf\u00e9"])
def test_a_note_that_is_the_name_of_a_folder_does_not_give_everything(tmp_path, cell):
    with pytest.raises(screennet.UsageError, match=r"line 3: .* if the column 'note'"):
        audience_of(tmp_path, "note", cell)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("note", "joined the legal team on 1/2/2024"),
        ("note", "n/a"),
        ("note", "post and/or e-mail, see https://example.org/"),
        ("department", "legal"),
        ("department", "Sales/Marketing"),
        ("email", "bo.gif@example.org"),
        ("address", "c/o Acme, 12/3 High St"),
    ],
)
def test_a_description_restricts_nothing(tmp_path, heading, cell):
    assert all(len(recipients) == 2 for recipients in audience_of(tmp_path, heading, cell))


@pytest.mark.parametrize(("typed", "name"), [("a\u00a0b", "a b"), ("9.41 AM", "9.41\u202fAM")])
def test_a_no_break_space_in_a_path_is_a_space(typed, name):
    source = Source(Storage(lambda: None).at(f"s3://docs/{name}"), name)
    assert [one.id for one in Audience([Grant("alice", typed)]).of(source)] == ["alice"]
