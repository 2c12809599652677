"""Whatever a damaged file makes a parser raise is the file's fault. A mistake of ours is not."""

import errno
import struct
import subprocess
import sys

import pytest
from PIL import ExifTags

from pages import encoded, read, repacked, scan
from screennet.documents.images import frames
from screennet.documents.isolation import readers
from screennet.documents.isolation.document import open_isolated
from screennet.errors import DocumentError, Fault, TooLargeError, fault_of

PAGE = scan(1, (48, 40), letters=8)


@pytest.fixture
def png(tmp_path):
    (path := tmp_path / "a.png").write_bytes(encoded(PAGE, "PNG"))
    return path


def tiff_with(tag, kind):
    """Return a TIFF in which `tag` has a value of the wrong type."""
    content = encoded(PAGE, "TIFF", software="abc")
    software = struct.pack("<HHI", ExifTags.Base.Software, 2, 4)
    return content.replace(software, struct.pack("<HHI", tag, kind, 1))


@pytest.mark.parametrize(
    "content",
    [
        encoded(PAGE, "JPEG2000").replace(b"jp2c", b"jp2x"),
        encoded(PAGE, "JPEG2000")[:100],
        encoded(PAGE, "JPEG")[:30],
        encoded(PAGE, "GIF")[:900],
        tiff_with(ExifTags.Base.NewSubfileType, 11),
        tiff_with(ExifTags.Base.InterColorProfile, 11),
        b"%PDF-1.7\nnothing\n%%EOF\n",
    ],
    ids=["jp2 box", "jp2 cut", "jpeg cut", "gif cut", "tiff kind", "tiff profile", "pdf"],
)
def test_damage_is_the_documents_fault_whoever_parses_it(tmp_path, content):
    (path := tmp_path / "a").write_bytes(content)
    with pytest.raises(DocumentError, match=r"damaged or truncated: .*; fetch the file again"):
        repacked(path)


@pytest.mark.parametrize(
    "mistake",
    [None, {1: ()}, {1: (0, "not a flip")}],
    ids=["attribute", "value", "opencv"],
)
def test_a_mistake_in_our_code_is_a_bug(png, monkeypatch, mistake):
    monkeypatch.setattr(frames, "_TURNS", mistake)
    with pytest.raises(Exception) as raised:  # noqa: PT011
        read(png)
    assert fault_of(raised.value) is Fault.BUG


def test_a_shortage_is_not_the_documents_fault(png, monkeypatch):
    def open_nothing(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(type(png), "read_bytes", open_nothing)
    with pytest.raises(OSError, match="Too many"):
        read(png)


def test_a_bug_in_the_reader_process_comes_out_with_its_traceback(png):
    class Mistake:
        """Breaks a table in the process that unpickles it."""

        def __reduce__(self):
            return exec, (f"import {frames.__name__} as frames; frames._TURNS = None",)

    try:
        with (
            pytest.raises(RuntimeError, match="AttributeError") as raised,
            open_isolated(png, 60, password=Mistake()) as document,
        ):
            next(document.pages())
    finally:
        readers._IDLE.pop().kill()
    assert fault_of(raised.value) is Fault.BUG
    assert frames.__file__ in raised.value.__notes__[0]


def test_only_the_reader_process_changes_pillows_settings(tmp_path):
    content = bytearray(encoded(PAGE, "BMP"))
    struct.pack_into("<2i", content, 18, 20_000, 20_000)
    (path := tmp_path / "huge.bmp").write_bytes(content)
    with pytest.raises(TooLargeError, match="250 megapixels"), open_isolated(path, 60):
        pass
    script = (
        "import sys, screennet.documents; from PIL import Image; "
        "print(bool(Image.MAX_IMAGE_PIXELS), 'HEIF' in Image.OPEN, 'pymupdf' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        b"True",
        b"False",
        b"False",
    ]
