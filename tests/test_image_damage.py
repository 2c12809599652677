"""Flawed image files: marked if a viewer shows them whole, and refused if content is lost."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from pages import encoded, read, repacked, scan
from screennet.errors import DocumentError

PAGE = scan(1, (200, 260), letters=12)
FILES = {
    "png": encoded(PAGE, "PNG", dpi=(300, 300)),
    "deep png": encoded(PAGE[..., 0].astype(np.uint16) * 257, "PNG", dpi=(300, 300)),
    "jpeg": encoded(PAGE, "JPEG"),
    "progressive": encoded(PAGE, "JPEG", progressive=True),
    "restarts": encoded(PAGE, "JPEG", restart_marker_rows=1),
    "blank jpeg": encoded(np.full((800, 800), 128, np.uint8), "JPEG", optimize=True),
    "jp2": encoded(PAGE, "JPEG2000"),
    "tiled j2k": encoded(PAGE, "JPEG2000", no_jp2=True, tile_size=(128, 128)),
    "gif": encoded(PAGE, "GIF"),
    "bmp": encoded(PAGE, "BMP"),
    "webp": encoded(PAGE, "WEBP"),
    "avif": encoded(PAGE, "AVIF", speed=10),
    "tiff": encoded(PAGE, "TIFF", compression="tiff_lzw"),
}
PNGS, JPEGS = ["png", "deep png"], ["jpeg", "progressive", "restarts"]
END_BYTES = dict.fromkeys([*JPEGS, "blank jpeg", "jp2", "tiled j2k"], 2) | {"gif": 1}
END_BYTES |= dict.fromkeys(PNGS, 12)


@pytest.fixture
def pixels(tmp_path):
    def of(content):
        (tmp_path / "a").write_bytes(content)
        return read(tmp_path / "a")

    return of


def flipped(content, place):
    spoilt = bytearray(content)
    spoilt[place] ^= 0x55
    return bytes(spoilt)


@pytest.mark.parametrize("kind", FILES)
def test_trailing_bytes_or_a_missing_end_marker_do_no_harm(pixels, kind):
    whole = FILES[kind]
    unended = whole[: len(whole) - END_BYTES.get(kind, 0)]
    for content in (whole + bytes(999), whole + b"<html>Done</html>", unended, unended + b"\r\n"):
        assert np.array_equal(pixels(content), pixels(whole))


@pytest.mark.parametrize("kind", PNGS)
def test_one_wrong_checksum_does_no_harm(pixels, kind):
    whole = FILES[kind]
    adler = flipped(whole, -18)
    resealed = zlib.crc32(adler[adler.rindex(b"IDAT") : -16]).to_bytes(4)
    for content in (
        flipped(whole, whole.index(b"pHYs") + 14),
        flipped(whole, -14),
        adler,
        adler[:-16] + resealed + adler[-12:],
    ):
        assert np.array_equal(pixels(content), pixels(whole))


def test_a_png_whose_pixels_match_neither_checksum_is_refused(pixels):
    stored = encoded(PAGE, "PNG", compress_level=0)
    with pytest.raises(DocumentError, match="neither of their checksums"):
        pixels(flipped(stored, 5000))


@pytest.mark.parametrize("kind", [*PNGS, *JPEGS, "jp2", "tiled j2k", "gif"])
def test_a_cut_file_is_refused_however_it_is_padded_or_closed(pixels, kind):
    whole = FILES[kind]
    half = whole[: len(whole) // 2]
    for content in (whole[:-40], half.ljust(len(whole), b"\0"), half + whole[-END_BYTES[kind] :]):
        with pytest.raises(DocumentError, match="damaged"):
            pixels(content)


@pytest.mark.parametrize(
    ("kind", "marker"),
    [("progressive", b"\xff\xda"), ("restarts", b"\xff\xd3"), ("tiled j2k", b"\xff\x90")],
)
def test_a_file_cut_between_two_of_its_parts_is_refused(pixels, kind, marker):
    with pytest.raises(DocumentError, match="damaged"):
        pixels(FILES[kind][: FILES[kind].rindex(marker)])


def test_a_grey_tiff_in_old_style_jpeg_is_read_as_grey(tmp_path, pixels):
    jpeg = encoded(PAGE[..., 1], "JPEG", quality=90)
    tags = {256: 200, 257: 260, 258: 8, 259: 6, 262: 1, 273: 200, 277: 1, 278: 260}
    tags |= {279: len(jpeg), 512: 1, 513: 200, 514: len(jpeg)}
    fields = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    tiff = (b"II*\0" + struct.pack("<IH", 8, len(tags)) + fields).ljust(200, b"\0") + jpeg
    assert np.array_equal(pixels(jpeg), pixels(tiff))
    assert np.array_equal(Image.open(repacked(tmp_path / "a")), pixels(jpeg))
    with pytest.raises(DocumentError, match="truncated"):
        pixels(tiff[:-3000])
