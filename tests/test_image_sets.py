"""Files that hold several images: each page is kept, and nothing else is."""

import io

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageSequence

import screennet
from pages import copy_of, encoded, read, repacked, save, scan
from screennet.documents import base, open_document
from screennet.documents.images.boxes import box
from screennet.documents.images.mpo import join_jpegs
from screennet.errors import DocumentError

FIRST, SECOND = (scan(seed, (300, 380), letters=12) for seed in (1, 2))
QUICK = {"enc_params": {"preset": "ultrafast"}, "speed": 10}
KINDS = {"a.jpg": "MPO", "a.heic": "HEIF", "a.gif": "GIF", "a.png": "PNG", "a.webp": "WEBP"}


def several(path, first, *rest, **options):
    more = {"save_all": True, "append_images": [Image.fromarray(one) for one in rest]}
    return save(first, path, format=KINDS.get(path.name), **more, **QUICK, **options)


def frames_in(path):
    return [np.asarray(one.convert("RGBA")) for one in ImageSequence.Iterator(Image.open(path))]


def opened(path):
    with open_document(path) as document:
        return [page.pixels for page in document.pages()], [n.message for n in document.notes]


@pytest.mark.parametrize("name", [*KINDS, "a.avif"])
def test_each_image_is_a_page_of_the_copy(tmp_path, name):
    source = several(tmp_path / name, FIRST, SECOND, duration=[500, 2000], loop=3)
    copy = repacked(source, lambda pixels: pixels // 2)
    assert Image.open(copy).format == Image.open(source).format
    for before, after in zip(frames_in(source), frames_in(copy), strict=True):
        assert cv2.PSNR(before[..., :3] // 2, after[..., :3].copy()) > 36
    if name not in ("a.jpg", "a.heic"):
        image = Image.open(copy)
        image.seek(1)
        image.load()
        assert (image.info["duration"], image.info.get("loop", 3)) == (2000, 3)


@pytest.mark.parametrize("name", ["a.jpg", "a.heic", "a.avif"])
def test_a_second_picture_is_marked_and_traces_by_itself(tmp_path, name):
    copy = copy_of(several(tmp_path / name, FIRST, SECOND))
    [verdict] = screennet.trace(save(frames_in(copy)[1], tmp_path / "leak.png"))
    assert ([r.id for r in verdict.recipients], [p.page for p in verdict.pages]) == (["alice"], [2])


def test_a_heic_keeps_its_order_and_its_main_image(tmp_path):
    source = several(tmp_path / "a.heic", FIRST, SECOND[:300], primary_index=1, thumbnails=[128])
    heic = pillow_heif.open_heif(repacked(source))
    assert (len(heic), heic.primary_index) == (2, 1)
    assert cv2.PSNR(np.asarray(heic[0]), FIRST) > 30
    assert cv2.PSNR(read(source), SECOND[:300]) > 30
    assert b"thmb" in source.read_bytes()
    assert b"thmb" not in repacked(source).read_bytes()


def test_an_animation_keeps_its_clear_parts(tmp_path):
    frames = [np.dstack([page, np.full(page.shape[:2], 255, np.uint8)]) for page in (FIRST, SECOND)]
    frames[0][:50, :, 3] = frames[1][-50:, :, 3] = 0
    for name, options in (("a.gif", {"disposal": 2}), ("a.png", {"default_image": True})):
        copy = repacked(several(tmp_path / name, *frames, frames[0], **options))
        for before, after in zip([*frames, frames[0]], frames_in(copy), strict=True):
            assert np.array_equal(before[..., 3], after[..., 3])


def test_a_long_animation_is_refused_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "MAX_PIXELS", 200_000)
    with pytest.raises(DocumentError, match="animation of 2 frames, over the limit"):
        opened(several(tmp_path / "a.gif", FIRST, SECOND))


SMALL_GREY = cv2.resize(SECOND[..., 0], None, fx=0.5, fy=0.5)


@pytest.mark.parametrize(
    ("kind", "main", "other", "warns"),
    [
        (0x010002, {}, encoded(SECOND, "JPEG"), False),
        (0x050000, {}, encoded(SECOND, "JPEG"), False),
        (0, {}, encoded(SECOND, "JPEG", xmp=b"<apdi:AuxiliaryImageType>depth"), False),
        (0, {"xmp": b'<a hdrgm:Version="1.0"/>'}, encoded(SECOND, "JPEG"), False),
        (0, {}, encoded(SMALL_GREY, "JPEG"), True),
        (0, {}, encoded(cv2.resize(FIRST, (150, 190), interpolation=cv2.INTER_AREA), "JPEG"), True),
    ],
    ids=["preview", "gain map", "Apple's map", "Ultra HDR", "unlabelled map", "unlabelled preview"],
)
def test_a_photos_previews_and_maps_are_left_out(tmp_path, kind, main, other, warns):
    source = tmp_path / "a.jpg"
    source.write_bytes(join_jpegs([encoded(FIRST, "JPEG", **main), other], [0x030000, kind]))
    pages, notes = opened(source)
    assert (len(pages), ["leave out image 2" in note for note in notes]) == (1, [True] * warns)
    assert repacked(source).read_bytes().count(b"\xff\xd8\xff") == 1


def test_a_jpeg_that_lost_its_second_image_is_refused_only_if_that_was_content(tmp_path):
    source, jpegs = tmp_path / "a.jpg", [encoded(page, "JPEG") for page in (FIRST, SECOND)]
    for kind, cut in ((0x010001, "all"), (0x010001, 500), (0x020002, "all"), (0, 500)):
        whole = join_jpegs(jpegs, [0x030000, kind])
        source.write_bytes(whole[: whole.rindex(b"\xff\xd8\xff") if cut == "all" else -cut])
        if kind == 0x010001:
            assert len(opened(source)[0]) == 1
        else:
            with pytest.raises(DocumentError, match="truncated"):
                opened(source)


def test_images_that_cannot_be_written_again_are_refused_not_dropped(tmp_path):
    clear = np.dstack([FIRST, FIRST[..., 0]])
    # An alpha plane that nothing refers to is an image in its own right.
    avif = encoded(clear, "AVIF", speed=10).replace(b"auxl", b"xxxx")
    jp2 = encoded(FIRST, "JPEG2000") + box(b"jp2c", encoded(SECOND, "JPEG2000", no_jp2=True))
    heic = encoded(FIRST, "HEIF", **QUICK) + box(b"moov", b"")
    nested = io.BytesIO()
    with tifffile.TiffWriter(nested) as tiff:
        tiff.write(FIRST, subifds=1)
        tiff.write(SECOND)
    for content, cause in (
        (avif, "2 separate images"),
        (jp2, "2 images"),
        (heic, "video"),
        (nested.getvalue(), "nested"),
    ):
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(DocumentError, match=f"unsupported format: .*{cause}"):
            opened(tmp_path / "a")


BASE = scan(3, (701, 933))[..., 1].copy()
HALVINGS = {
    "averaged": lambda a: np.asarray(Image.fromarray(a).reduce(2)),
    "lanczos": lambda a: np.asarray(
        Image.fromarray(a).resize((a.shape[1] // 2, len(a) // 2), Image.Resampling.LANCZOS)
    ),
    "linear": lambda a: cv2.resize(a, (a.shape[1] // 2, len(a) // 2)),
    "gaussian": cv2.pyrDown,
    "every other": lambda a: a[::2, ::2],
}


def tiff_of(path, images, **options):
    with tifffile.TiffWriter(path) as tiff:
        for image in images:
            tiff.write(image, metadata=None, **options)
    return path


@pytest.mark.parametrize("halve", HALVINGS)
def test_only_the_full_level_of_an_unflagged_pyramid_is_kept(tmp_path, halve):
    levels = [BASE]
    for _ in range(4):
        levels.append(HALVINGS[halve](levels[-1]))
    source = tiff_of(tmp_path / "a.tif", [*levels, BASE[::-1]], tile=(128, 128))
    assert "images 2, 3, 4, 5" in opened(source)[1][0]
    assert [frame.shape[:2] for frame in frames_in(repacked(source))] == [BASE.shape] * 2


def test_a_thumbnail_may_come_first_and_levels_may_be_nested(tmp_path):
    thumbnail = cv2.resize(BASE, (75, 100), interpolation=cv2.INTER_AREA)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(thumbnail)
        tiff.write(BASE, subifds=1)
        tiff.write(BASE[::2, ::2])
    [page] = frames_in(repacked(tmp_path / "a.tif"))
    assert np.array_equal(page[..., 0], BASE)


def test_a_smaller_page_is_no_preview(tmp_path):
    filled = cv2.putText(BASE.copy(), "7", (600, 910), cv2.FONT_HERSHEY_SIMPLEX, 1, 0, 2)
    other, blank = scan(4, (701, 933))[..., 1].copy(), np.full_like(BASE, 255)
    for first, second in ((BASE, filled), (BASE, other), (blank, blank)):
        source = tiff_of(tmp_path / "a.tif", [first, HALVINGS["averaged"](second)], tile=(64, 64))
        assert (len(opened(source)[0]), opened(source)[1]) == (2, [])
