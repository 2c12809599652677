"""Made-up pages, and helpers that several test files share."""

import io

import cv2
import numpy as np
import pillow_heif
import pymupdf
from PIL import Image, ImageDraw, ImageFont

import screennet
from screennet.documents import open_document
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.release import SHIPPED, Release
from screennet.marking.style.paper_samples import named_sample
from screennet.marking.style.stylist import stylize

pillow_heif.register_heif_opener()  # so that tests can write HEIC files

ENGINE = EmbeddedEngine(Release.open(SHIPPED))


def text_page(seed, size=(850, 1100), paper=(255, 255, 255), ink=(20, 20, 20), letters=17):
    """Return an RGB page filled with lines of random words."""
    rng = np.random.default_rng(seed)
    page = Image.new("RGB", size, paper)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(letters)
    margin = min(size) // 12
    alphabet = list("aaabcddeeeefghiiklmnnooprrssttuwy       ")
    for top in range(margin, size[1] - margin - letters, letters * 8 // 5):
        line = "".join(rng.choice(alphabet, int((size[0] - 2 * margin) / letters * 2.1)))
        draw.text((margin, top), line, ink, font)
    return np.asarray(page)


def scan(seed, size=(850, 1100), **options):
    """Return a page on toned, grainy paper."""
    page = text_page(seed, size, paper=(222, 208, 176), ink=(60, 45, 30), **options)
    grain = np.random.default_rng(seed).standard_normal((*page.shape[:2], 1), np.float32) * 3
    return np.clip(cv2.GaussianBlur(page + grain, (0, 0), 0.6), 0, 255).astype(np.uint8)


def styled(page, style="paper"):
    return stylize(page, named_sample(style), ENGINE.stylize)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def encoded(pixels, kind, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def read(path, number=1, **options):
    with open_document(path, **options) as document:
        return next(page.pixels for page in document.pages() if page.number == number)


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def named(leak, **options):
    [verdict] = screennet.trace(leak, **options)
    assert verdict.error is None
    return sorted(copy.id for copy in verdict.recipients)


def pages_of(verdict):
    return [(found.document.rsplit("/", 1)[-1], found.page) for found in verdict.pages]


def black_and_white(pixels):
    """Threshold against the light nearby, as a scanner app does."""
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), 1)
    return cv2.adaptiveThreshold(grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 51, 18)


def copy_of(source, recipient="alice", **options):
    """Mark one source into a folder beside it, and return the copy's path."""
    out = source.parent / "out"
    result = screennet.mark(source, to=recipient, out=out, **options)
    assert result.failures == ()
    return out / recipient / source.name


def repacked(source, change=lambda pixels: pixels, **options):
    """Write a copy with no mark and no ledger, which is quick, and return its path."""
    folder = source.parent / "repacked"
    folder.mkdir(exist_ok=True)
    with open_document(source, **options) as document:
        packed = [folder / str(number) for number in document.numbers]
        for page, path in zip(document.pages(), packed, strict=True):
            page.packer(4)(change(page.pixels), path)
        document.assemble(packed, folder / source.name)
    return folder / source.name


def letter(seed):
    """Return a PNG file that is quick to mark."""
    return encoded(scan(seed, (420, 540), letters=12), "PNG")


def is_flattened(pdf):
    """Say whether its first page is one picture, with no text that is drawn."""
    with pymupdf.open(stream=pdf) as document:
        draws_text = any(span["type"] == 0 for span in document[0].get_texttrace())
        assert draws_text != bool(document[0].get_images())
    return not draws_text


def memo(seed):
    """Return a born-digital PDF."""
    rng = np.random.default_rng(seed)
    with pymupdf.open() as document:
        page = document.new_page(width=220, height=280)
        for top in range(30, 260, 12):
            page.insert_text(
                (20, top), "".join(rng.choice(list("abdeghkmnorstuwy   "), 40)), fontsize=8
            )
        return document.tobytes(no_new_id=True)
