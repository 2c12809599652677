import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

import screennet
from pages import copy_of, encoded, named, read, save, scan, text_page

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
        ("a.jpg", "CMYK", "RGB"),
        ("a.tif", "RGB", "RGB"),
        ("a.tif", "1", "L"),
        ("a.webp", "RGB", "RGB"),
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


def test_a_heavily_compressed_jpeg_does_not_round_its_mark_away(tmp_path):
    source = save(text_page(1, (1700, 2200), letters=60), tmp_path / "a.jpg", quality=25)
    [verdict] = screennet.trace(copy_of(source))
    assert verdict.recipients[0].score > 30


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("orientation", [2, 6, 8])
def test_a_turned_image_shows_the_same_way_up(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    source = save(PAGE, tmp_path / name, exif=exif, icc_profile=SRGB)
    before, after = (ImageOps.exif_transpose(Image.open(p)) for p in (source, copy_of(source)))
    assert cv2.PSNR(np.asarray(after), np.asarray(before)) > 38
    assert after.info["icc_profile"] == SRGB


def test_sixteen_bit_grey_hides_no_original_in_its_low_bits(tmp_path):
    deep = PAGE[..., 1].astype(np.uint16) * 257
    copy = copy_of(save(deep, tmp_path / "a.png"))
    after = np.asarray(Image.open(copy))
    assert after.dtype == np.uint16
    assert np.array_equal(after & 255, after >> 8)
    assert named(copy) == ["alice"]


def test_sixteen_bit_colour_is_reported(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), PAGE.astype(np.uint16) * 257)
    [warning] = screennet.mark(tmp_path / "a.png", to="alice", out=tmp_path / "out").warnings
    assert "16 bits" in warning.message


def test_transparency_is_kept_and_hides_no_unmarked_pixels(tmp_path):
    alpha = np.full(PAGE.shape[:2], 255, np.uint8)
    alpha[:100] = 0
    after = np.asarray(Image.open(copy_of(save(np.dstack([PAGE, alpha]), tmp_path / "a.png"))))
    assert np.array_equal(after[..., 3], alpha)
    assert np.all(after[:100, :, :3] == 255)


def test_ink_on_a_transparent_ground_gets_paper(tmp_path):
    ink = 255 - text_page(1, (420, 540))[..., 0]
    copy = copy_of(save(np.dstack([np.zeros_like(ink), ink]), tmp_path / "a.png"))
    assert Image.open(copy).mode == "L"
    assert named(copy) == ["alice"]


def test_no_thumbnail_or_preview_rides_along(tmp_path):
    thumbnail = encoded(PAGE[::8, ::8], "JPEG")
    exif = Image.Exif()
    exif[ExifTags.Base.MakerNote] = thumbnail
    options = {"format": "MPO", "save_all": True, "append_images": [Image.fromarray(PAGE)]}
    source = save(PAGE, tmp_path / "a.jpg", exif=exif, comment=thumbnail, xmp=thumbnail, **options)
    assert source.read_bytes().count(b"\xff\xd8\xff") > 3
    assert copy_of(source).read_bytes().count(b"\xff\xd8\xff") == 1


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
        tiff_of([PAGE] * 3),
        tiff_of([PAGE] * 3, compression="tiff_lzw"),
    ],
    ids=["png", "jpeg", "progressive", "webp", "tiff", "lzw"],
)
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


def test_real_files_in_awkward_formats_trace(corpus, tmp_path):
    names = ["jpeg-cmyk.jpg", "jpeg-exif-rotated-6.jpg", "png-grey16.png", "tiff-g4.tif"]
    sources = [corpus / "formats" / name for name in [*names, "pdf-cropbox.pdf"]]
    screennet.mark(sources, to="alice", out=tmp_path)
    verdicts = screennet.trace(tmp_path / "alice")
    assert [verdict.verdict for verdict in verdicts] == ["identified"] * len(sources)
