import io
import struct
from base64 import b64encode, encodebytes
from itertools import product

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, IptcImagePlugin, PngImagePlugin

import screennet
from pages import copy_of, encoded, named, read, repacked, save, scan, styled, text_page
from screennet.documents import base, open_document
from screennet.documents.images import tiff
from screennet.documents.images.metadata import Metadata
from screennet.errors import DocumentError
from screennet.runtime.digests import digest_file

PAGE = scan(1, (420, 540), letters=12)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize(
    ("name", "mode", "copy_mode"),
    [
        ("a.png", "RGB", "RGB"),
        ("a.png", "L", "L"),
        ("a.png", "P", "RGB"),
        ("a.jpg", "RGB", "RGB"),
        ("a.jpg", "L", "L"),
        ("a.jpg", "CMYK", "CMYK"),
        ("a.tif", "RGB", "RGB"),
        ("a.tif", "1", "L"),
        ("a.webp", "RGB", "RGB"),
        ("a.jp2", "RGB", "RGB"),
        ("a.bmp", "RGB", "RGB"),
        ("a.gif", "RGB", "P"),
        ("a.avif", "RGB", "RGB"),
    ],
)
def test_a_copy_keeps_format_size_and_resolution_and_traces(tmp_path, name, mode, copy_mode):
    source = tmp_path / name
    Image.fromarray(PAGE).convert(mode, dither=Image.Dither.NONE).save(source, dpi=(300, 150))
    copy = copy_of(source)
    with Image.open(source) as before, Image.open(copy) as after:
        assert (after.format, after.size, after.mode) == (before.format, before.size, copy_mode)
        assert after.info.get("dpi") == before.info.get("dpi")
    assert cv2.PSNR(read(copy), read(source)) > 33
    assert named(copy) == ["alice"]


@pytest.mark.parametrize(
    "options",
    [{}, {"subsampling": 0}, {"subsampling": 1}, {"progressive": True}, {"keep_rgb": True}],
)
def test_a_jpeg_is_read_as_pillow_reads_it(tmp_path, options):
    source = save(PAGE[:-3, :-5], tmp_path / "page.jpg", **options)
    assert np.array_equal(read(source), np.asarray(Image.open(source)))


def test_a_heavily_compressed_jpeg_does_not_round_its_mark_away(tmp_path):
    source = save(text_page(1, (1700, 2200), letters=60), tmp_path / "a.jpg", quality=25)
    [verdict] = screennet.trace(copy_of(source))
    assert verdict.recipients[0].score > 30


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.avif"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turned_image_shows_the_same_way_up(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    source = save(PAGE, tmp_path / name, exif=exif, icc_profile=SRGB)
    copy = repacked(source)
    assert Image.open(copy).getexif()[ExifTags.Base.Orientation] == orientation
    before, after = (ImageOps.exif_transpose(Image.open(p)) for p in (source, copy))
    assert np.array_equal(read(source), before)
    assert cv2.PSNR(np.asarray(after), np.asarray(before)) > 38
    assert after.info["icc_profile"] == SRGB


def deep(channels):
    """Return 16-bit samples whose low bits hold detail of their own."""
    page = np.dstack([PAGE, np.full(PAGE.shape[:2], 255, np.uint8)])[..., :channels]
    detail = np.random.default_rng(0).integers(-100, 100, page.shape) * (page < 255)
    return (page.astype(int) * 257 + detail).astype(np.uint16).squeeze()


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".jp2"])
def test_sixteen_bits_stay_sixteen_with_their_detail(tmp_path, suffix, channels):
    source, before = tmp_path / f"a{suffix}", deep(channels)
    if suffix == ".jp2":
        source.write_bytes(imagecodecs.jpeg2k_encode(before, codecformat="jp2", reversible=True))
    elif suffix == ".tif" and channels == 4:
        source.write_bytes(imagecodecs.tiff_encode(before, photometric="rgb", extrasample=2))
    else:
        source.write_bytes(
            cv2.imencode(suffix, before[..., [2, 1, 0, 3][:channels]] if channels > 1 else before)[
                1
            ]
        )
    after = cv2.imread(repacked(source, lambda pixels: pixels - 2), cv2.IMREAD_UNCHANGED)
    moved = np.atleast_3d(after.astype(int) - cv2.imread(source, cv2.IMREAD_UNCHANGED))
    assert after.dtype == np.uint16
    assert np.abs(moved[..., :3] + 2 * 257).max() <= 128
    assert not moved[..., 3:].any()


@pytest.mark.parametrize("scale", [256, 257])
def test_the_low_bits_of_a_deep_copy_show_neither_the_page_nor_the_mark(tmp_path, scale):
    source = save(PAGE[..., 1].astype(np.uint16) * scale, tmp_path / "a.png")
    copy = copy_of(source)
    after = np.asarray(Image.open(copy)).astype(int)
    for secret, modulus in product((0, PAGE[..., 1]), (256, 257)):
        counts = np.bincount(((after - secret) % modulus).ravel())
        assert counts.max() < 2.5 * after.size / modulus
    assert named(copy) == ["alice"]


def test_a_twelve_bit_jpeg_2000_keeps_its_depth_and_its_boxes(tmp_path):
    def box(kind, body):
        return (len(body) + 8).to_bytes(4) + kind + body

    plain = imagecodecs.jpeg2k_encode(deep(3) >> 4, codecformat="jp2", bitspersample=12)
    start, end = plain.index(b"jp2h") - 4, plain.index(b"jp2c") - 4
    size = plain[start + 8 : start + 30]
    profile = box(b"colr", b"\2\0\0" + SRGB)
    resolution = box(b"res ", box(b"resc", struct.pack(">4H2b", 11811, 1, 11811, 1, 0, 0)))
    header = box(b"jp2h", size + profile + resolution) + box(b"xml ", b"<title>Deed</title>")
    (tmp_path / "a.jp2").write_bytes(plain[:start] + header + plain[end:])
    copy = repacked(tmp_path / "a.jp2")
    assert header in copy.read_bytes()
    assert np.abs(imagecodecs.jpeg2k_decode(copy.read_bytes()) - (deep(3) / 16)).max() < 10
    assert cv2.PSNR(read(copy), PAGE) > 48


@pytest.mark.parametrize("bits", [8, 10])
def test_a_heic_keeps_its_depth_and_profile(tmp_path, bits):
    mode, values = ("RGB", PAGE) if bits == 8 else ("RGB;16", deep(3))
    image = pillow_heif.from_bytes(mode, (200, 160), values[:160, :200].tobytes())
    image.save(
        tmp_path / "a.heic", quality=90, icc_profile=SRGB, enc_params={"preset": "ultrafast"}
    )
    copy = repacked(tmp_path / "a.heic")
    info = pillow_heif.open_heif(copy).info
    assert (info["bit_depth"], info["icc_profile"]) == (bits, SRGB)
    assert cv2.PSNR(read(copy), PAGE[:160, :200]) > 36


@pytest.mark.parametrize("is_black_only", [True, False])
def test_cmyk_shows_the_change_and_gains_no_black_plate(tmp_path, is_black_only):
    cmyk = np.zeros((*PAGE.shape[:2], 4), np.uint8)
    cmyk[..., slice(3, 4) if is_black_only else slice(3)] = (
        255 - PAGE[..., : 1 if is_black_only else 3]
    )
    Image.frombytes("CMYK", PAGE.shape[1::-1], cmyk.tobytes()).save(tmp_path / "a.tif")
    change = np.random.default_rng(0).integers(-3, 4, (*PAGE.shape[:2], 1))
    wanted = (read(tmp_path / "a.tif") + change).astype(np.uint8)
    copy = repacked(tmp_path / "a.tif", lambda _: wanted)
    assert np.abs(read(copy) - wanted.astype(int)).max() <= 2
    assert np.asarray(Image.open(copy))[..., 3].any() == is_black_only


def test_grey_stays_grey_in_a_palette_or_in_three_channels(tmp_path):
    grey = Image.fromarray(text_page(1, (420, 540)))
    grey.quantize(16).save(tmp_path / "a.png")
    assert Image.open(repacked(tmp_path / "a.png")).mode == "L"
    assert not np.ptp(styled(np.asarray(grey)), axis=2).any()


@pytest.mark.slow
def test_a_fax_traces_whether_or_not_the_viewer_squares_its_pixels(tmp_path, photo):
    page = text_page(1, (1728, 2244), letters=40)[..., 0]
    fax = Image.fromarray(cv2.resize(page, (1728, 1078), interpolation=cv2.INTER_AREA) > 150)
    fax.save(tmp_path / "a.tif", compression="group3", dpi=(204, 98))
    copy = copy_of(tmp_path / "a.tif")
    assert (Image.open(copy).size, Image.open(copy).info["dpi"]) == ((1728, 1078), (204, 98))
    shown = cv2.cvtColor(cv2.resize(read(copy), (1728, 2244)), cv2.COLOR_GRAY2RGB)
    assert named(photo(shown)) == named(copy) == ["alice"]


@pytest.mark.parametrize("quality", [40, pytest.param(75, marks=pytest.mark.slow), 100])
def test_a_copy_of_a_jpeg_grows_by_at_most_half(tmp_path, quality):
    page = text_page(1, (850, 1100)).copy()
    page[450:] = 255
    source = save(page, tmp_path / "a.jpg", quality=quality, optimize=True)
    together = screennet.mark(source, to=["bob", "alice"], out=tmp_path / "both").copies[1]
    copy = copy_of(source)
    assert copy.stat().st_size <= 1.5 * source.stat().st_size
    assert digest_file(copy) == together.sha256
    assert screennet.trace(copy)[0].recipients[0].score > 30


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "jpeg"])
def test_a_tiff_keeps_its_compression(tmp_path, compression):
    source = save(PAGE, tmp_path / "a.tif", compression=compression)
    copy = repacked(source)
    assert Image.open(copy).info["compression"] == compression
    assert copy.stat().st_size < 1.5 * source.stat().st_size
    assert cv2.PSNR(cv2.imread(copy), cv2.imread(source)) > (33 if compression == "jpeg" else 99)


def test_a_copy_past_four_gigabytes_is_a_bigtiff(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff, "MOST_CLASSIC_BYTES", 1000)
    pages = [PAGE, PAGE[:201, :333, 1].copy(), PAGE[::-1].copy()]
    (tmp_path / "a.tif").write_bytes(tiff_of(pages, compression="tiff_lzw"))
    content = repacked(tmp_path / "a.tif").read_bytes()
    assert content[:4] == b"II+\0"
    assert all(np.array_equal(imagecodecs.tiff_decode(content, n), pages[n]) for n in range(3))


def test_transparency_is_kept_and_hides_no_unmarked_pixels(tmp_path):
    alpha = np.full(PAGE.shape[:2], 255, np.uint8)
    alpha[:100] = 0
    after = np.asarray(Image.open(copy_of(save(np.dstack([PAGE, alpha]), tmp_path / "a.png"))))
    assert np.array_equal(after[..., 3], alpha)
    assert np.all(after[:100, :, :3] == 255)


def test_ink_on_a_clear_ground_stays_clear_and_its_alpha_is_marked_too(tmp_path):
    ink = 255 - text_page(1, (420, 540))[..., 0]
    source = save(np.dstack([np.zeros_like(ink), ink]), tmp_path / "a.png")
    result = screennet.mark(source, to="alice", out=tmp_path / "out")
    assert "faint veil" in result.warnings[0].message
    alpha = np.asarray(Image.open(result.copies[0].path))[..., 1]
    assert np.median(alpha) == 8
    assert named(save(255 - alpha, tmp_path / "alpha.png")) == ["alice"]
    assert screennet.trace(result.copies[0].path)[0].recipients[0].score > 30


THUMBNAIL = encoded(PAGE[::8, ::8], "JPEG")
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:dc="http://purl.org/dc/elements/1.1/" '
    f'x:preview="{b64encode(THUMBNAIL).decode()}"><dc:title>Café accounts</dc:title>'
    f"<x:image>{encodebytes(THUMBNAIL).decode()}</x:image></x:xmpmeta>"
)
CAPTION = b"\x1c\2\x78\0\4Deed"
IPTC = CAPTION + b"\x1c\2\xca" + len(THUMBNAIL).to_bytes(2) + THUMBNAIL


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.heic", "a.avif"])
def test_descriptions_stay_and_no_thumbnail_rides_along(tmp_path, name):
    tag, exif = ExifTags.Base, Image.Exif()
    exif[tag.Artist] = "Zo__ M__ller" if name == "a.tif" else "Zoë Müller".encode()
    exif[ExifTags.IFD.Exif] = {
        tag.DateTimeOriginal: "1999:12:31 23:59:59",
        tag.MakerNote: THUMBNAIL,
    }
    exif[tag.ImageResources] = THUMBNAIL
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "Deed")
    text.add_text("Preview", THUMBNAIL.hex())
    text.add_itxt("XML:com.adobe.xmp", XMP)
    if name == "a.tif":
        exif.update({tag.XMLPacket: XMP.encode(), tag.IPTCNAA: IPTC})
    extra = Metadata({}, None, None, IPTC).photoshop_segment
    options = {"xmp": XMP.encode(), "pnginfo": text, "comment": b"Box 7", "extra": extra}
    if name == "a.jpg":
        preview = Image.fromarray(PAGE[:160, :200]).reduce(2)
        options |= {"format": "MPO", "save_all": True, "append_images": [preview]}
    source = save(
        PAGE[:160, :200], tmp_path / name, exif=exif.tobytes(), icc_profile=SRGB, **options
    )
    # Pillow does not write accents into a TIFF.
    source.write_bytes(source.read_bytes().replace(b"Zo__ M__ller", "Zoë Müller".encode()))
    copy = repacked(source)

    content, image = copy.read_bytes(), Image.open(copy)
    assert THUMBNAIL[-200:] in source.read_bytes()
    for form in (THUMBNAIL, THUMBNAIL.hex().encode(), b64encode(THUMBNAIL)):
        assert form[760:800] not in content
    assert content.count(b"\xff\xd8\xff") == (name == "a.jpg")
    assert image.getexif()[tag.Artist].encode("latin-1").decode() == "Zoë Müller"
    assert image.getexif().get_ifd(ExifTags.IFD.Exif) == {
        tag.DateTimeOriginal: "1999:12:31 23:59:59"
    }
    assert image.info["icc_profile"] == SRGB
    assert "<dc:title>Café accounts</dc:title>".encode() in image.info["xmp"]
    assert len(image.info["xmp"]) < 300
    own = {"a.png": [b"Title\0Deed"], "a.tif": [CAPTION], "a.jpg": [b"Box 7"]}
    assert all(kept in content for kept in own.get(name, ()))


def test_a_jpeg_keeps_its_iptc_caption_without_the_preview(tmp_path):
    source = save(PAGE, tmp_path / "a.jpg", extra=Metadata({}, None, None, IPTC).photoshop_segment)
    assert IptcImagePlugin.getiptcinfo(Image.open(repacked(source))) == {(2, 120): b"Deed"}


def test_a_later_page_past_the_limit_is_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "MAX_PIXELS", 10**6)
    (tmp_path / "a.tif").write_bytes(tiff_of([PAGE, np.zeros((1001, 1000), np.uint8)]))
    with pytest.raises(DocumentError, match="page 2 is 1000x1001, over the limit"):
        open_document(tmp_path / "a.tif").__enter__()
    monkeypatch.setattr(base, "MAX_PAGES", 2)
    (tmp_path / "a.tif").write_bytes(tiff_of([PAGE] * 3))
    with pytest.raises(DocumentError, match="over the limit of 2 pages"):
        open_document(tmp_path / "a.tif").__enter__()


def tiff_of(pages, **options):
    buffer = io.BytesIO()
    first, *rest = map(Image.fromarray, pages)
    first.save(buffer, "TIFF", save_all=True, append_images=rest, **options)
    return buffer.getvalue()


def test_each_page_of_a_tiff_is_marked(tmp_path):
    pages = [PAGE, scan(2, (540, 420), letters=12)[..., 1]]
    (tmp_path / "a.tif").write_bytes(tiff_of(pages, dpi=(200, 200)))
    copy = copy_of(tmp_path / "a.tif")
    for number, page in enumerate(pages, 1):
        assert 42 < cv2.PSNR(read(copy, number), page) < 52
    [verdict] = screennet.trace(copy)
    assert [found.page for found in verdict.pages] == [1, 2]


@pytest.mark.parametrize(
    "whole",
    [
        encoded(PAGE, "PNG"),
        encoded(PAGE, "JPEG"),
        encoded(PAGE, "JPEG", progressive=True),
        encoded(PAGE, "WEBP"),
        encoded(PAGE, "JPEG2000"),
        encoded(deep(1), "PNG"),
        encoded(PAGE, "BMP"),
        encoded(PAGE, "GIF"),
        encoded(PAGE, "AVIF", speed=10),
        tiff_of([PAGE] * 3),
        tiff_of([PAGE] * 3, compression="tiff_lzw"),
    ],
    ids=["png", "jpeg", "progressive", "webp", "jp2", "deep", "bmp", "gif", "avif", "tiff", "lzw"],
)
@pytest.mark.filterwarnings("ignore::UserWarning")  # pytest sets aside the package's own filter
def test_a_truncated_image_is_refused_in_one_line(tmp_path, capfd, whole):
    lengths = [5, 40, *(len(whole) * n // 12 for n in range(1, 12)), len(whole) - 100]
    for length in lengths:
        (tmp_path / f"{length}.img").write_bytes(whole[:length])
    result = screennet.mark(list(tmp_path.iterdir()), to="alice", out=tmp_path / "out")
    assert (result.copies, len(result.failures)) == ((), len(lengths))
    assert all("damaged" in failure.error for failure in result.failures)
    assert capfd.readouterr().err == ""


def test_a_tiff_damaged_in_the_middle_is_refused_in_one_line(tmp_path, capfd):
    buffer = io.BytesIO()
    Image.fromarray(PAGE[..., 0] > 150).save(buffer, "TIFF", compression="group4")
    content = bytearray(buffer.getvalue())
    content[2000:2200] = b"\x02" * 200
    (tmp_path / "a.tif").write_bytes(content)
    [failure] = screennet.mark(tmp_path / "a.tif", to="alice", out=tmp_path / "out").failures
    assert "damaged" in failure.error
    assert capfd.readouterr().err == ""


@pytest.mark.slow
def test_real_files_in_awkward_formats_trace(corpus, tmp_path):
    names = ["jpeg-cmyk.jpg", "jpeg-exif-rotated-6.jpg", "png-grey16.png", "tiff-g4.tif"]
    sources = [
        corpus / "formats" / name
        for name in [*names, "pdf-cropbox.pdf", "jpeg2000.jp2", "webp-alpha.webp"]
    ]
    screennet.mark(sources, to="alice", out=tmp_path)
    verdicts = screennet.trace(tmp_path / "alice")
    assert [verdict.verdict for verdict in verdicts] == ["identified"] * len(sources)


@pytest.mark.parametrize("name", ["a.gif", "a.bmp"])
def test_clear_parts_stay_clear(tmp_path, name):
    layers = np.dstack([PAGE, np.full(PAGE.shape[:2], 255, np.uint8)])
    layers[:60] = 0
    if name == "a.bmp":
        cv2.imwrite(tmp_path / name, layers)  # Pillow would write no alpha
    else:
        save(layers, tmp_path / name)
    after = np.asarray(Image.open(repacked(tmp_path / name)).convert("RGBA"))
    assert np.array_equal(after[..., 3], layers[..., 3])
    assert np.abs(after[60:, :, :3] - read(tmp_path / name)[60:].astype(int)).max() <= 2


def test_a_mostly_clear_gif_gets_a_white_ground_and_a_warning(tmp_path):
    ink = np.uint8(255) * (PAGE[..., :1] < 120)
    source = save(np.dstack([np.zeros_like(PAGE), ink]), tmp_path / "a.gif")
    assert np.array_equal(Image.open(repacked(source)).convert("L"), 255 - ink[..., 0])
    with open_document(source) as document:
        list(document.pages())
    assert "white ground" in document.notes[0].message


def test_what_an_avif_crops_away_stays_out(tmp_path):
    """The crop takes the place of a profile, so that no offset changes."""
    exif = Image.Exif()
    exif[274] = 3
    plain = encoded(PAGE, "AVIF", speed=10, quality=90, exif=exif, icc_profile=bytes(29))
    crop = struct.pack(">8i", 200, 1, 300, 1, -50, 1, 40, 1)
    content = plain.replace(b"colrprof" + bytes(29), b"clap" + crop + b"\0")
    # A crop must be flagged as essential.
    start = content.index(b"ipma") + 15
    links = content[start : start + content[start - 1]]
    content = content[:start] + bytes(n | 0x80 for n in links) + content[start + len(links) :]
    (tmp_path / "a.avif").write_bytes(content)
    assert cv2.PSNR(read(tmp_path / "a.avif"), PAGE[160:460, 60:260][::-1, ::-1].copy()) > 35


def test_a_colourful_gif_traces_from_a_photo(tmp_path, photo):
    down, across = np.mgrid[:800, :600]
    tint = np.dstack([across / 1000 + 0.4, down / 1300 + 0.4, 1 - across / 1000])
    copy = copy_of(save((scan(1, (600, 800)) * tint).astype(np.uint8), tmp_path / "a.gif"))
    assert named(save(read(photo(read(copy))), tmp_path / "leak.bmp")) == ["alice"]


def test_an_avif_keeps_its_colour_space(tmp_path):
    srgb, display_p3 = b"colrnclx\0\1\0\x0d", b"colrnclx\0\x0c\0\x0d"
    (tmp_path / "a.avif").write_bytes(encoded(PAGE, "AVIF", speed=10).replace(srgb, display_p3))
    assert display_p3 in repacked(tmp_path / "a.avif").read_bytes()


@pytest.mark.parametrize("mode", ["L", "P", "RGBA"])
def test_an_uncompressed_tiff_on_its_side_is_read_upright(tmp_path, mode):
    stored, path = np.random.default_rng(0).integers(0, 255, (23, 31), np.uint8), tmp_path / "a.tif"
    Image.fromarray(stored).convert(mode).save(path, tiffinfo={ExifTags.Base.Orientation: 6})
    assert np.array_equal(np.atleast_3d(read(path))[..., 0], np.rot90(stored, -1))
