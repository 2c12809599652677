"""Recognised words under a label or a mask in a scan's own pixels stay out. Others stay in."""

import random
from functools import cache

import cv2
import numpy as np
import pymupdf
import pytest

from pdfs import Pdf
from screennet.documents import open_document
from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.painting import Painting
from screennet.documents.pdf.recognised import judge_recognised

SIZE, SCALE = (330, 250), 200 / 72
PROSE = (
    "the board would review budget figures agreed harbour wages tolls salvage money spring terms "
    "follow further contract copper lantern timber barley gravel under their with from"
)
SECRETS = ["Montgomery", "4471-9920", "Jane", "Kowalski", "informant", "38,500", "Zurich", "poison"]
LABELS = ["REDACTED ", "(b)(6) ", "XXXXXXXXXXXX", "name withheld ", "*** ", "s.40(2) "]
PATCHES = {"white": (255, 0), "black": (10, 255), "grey": (170, 0), "paper": (225, 30)}


@cache
def placed_words(font, secrets=tuple(SECRETS)):
    """Return each word with its left end, its baseline and its width."""
    chance, words = random.Random(0), []
    for number in range(16):
        line, left = chance.sample(PROSE.split(), 6), 12
        if number % 2:
            line[1 + number % 3] = secrets[number // 2]
        for word in line:
            width = pymupdf.get_text_length(word, font, 10)
            words.append((word, left, 18 + 14.5 * number, width))
            left += width + pymupdf.get_text_length(" ", font, 10)
    return words


def drawn(page):
    return np.array(page.get_pixmap(dpi=200, colorspace="gray").pil_image())


def new_page():
    return pymupdf.open().new_page(width=SIZE[0], height=SIZE[1])


def scanned(words, font, wear):
    """Print on toned paper. Wear bends the strokes, and makes them blotchy and faint."""
    page, chance = new_page(), np.random.default_rng(0)
    shape = page.new_shape()
    for word, left, baseline, _ in words:
        shape.insert_text((left, baseline), word, fontname=font, fontsize=10)
    shape.commit()
    ink = 1 - drawn(page).astype(np.float32) / 255
    noise = cv2.GaussianBlur(chance.normal(0, 7, (*ink.shape, 3)).astype(np.float32), (0, 0), 2)
    grid = np.indices(ink.shape, np.float32)[::-1].transpose(1, 2, 0)
    ink = cv2.remap(ink, grid + noise[..., :2] * 0.6 * wear, None, cv2.INTER_LINEAR)
    ink = cv2.GaussianBlur(ink, (0, 0), 0.7 + 0.4 * wear) * (1 + 0.25 * wear * noise[..., 2])
    return np.clip(225 - 200 * ink + chance.normal(0, 4, ink.shape), 0, 255).astype(np.uint8)


def patched(pixels, words, patch, start=0):
    """Cover each secret, from a share of its width on, with a label that fills the patch."""
    (ground, ink), pixels = PATCHES[patch], pixels.copy()
    secrets = [word for word in words if word[0] in SECRETS]
    for number, (_, left, baseline, width) in enumerate(secrets):
        page, left, right = new_page(), left + start * width, left + width
        font = ("helv", "tiro", "hebo", "cour")[number % 4]
        page.insert_text((left, baseline), LABELS[number % 6] * 5, fontname=font, fontsize=9)
        box = (pymupdf.Rect(left - 1, baseline - 9, right + 1, baseline + 3) * SCALE).irect
        area = np.s_[box.y0 : box.y1, box.x0 : box.x1]
        pixels[area] = ink + (ground - ink) * (drawn(page)[area] / 255)
    return pixels


def saved_as(pixels, form):
    if form == "bitonal":
        return np.where(pixels > 160, 255, 0).astype(np.uint8)
    if form == "colour JPEG":
        toned = (pixels[..., None] * [1, 0.96, 0.85]).astype(np.uint8)
        return cv2.imdecode(cv2.imencode(".jpg", toned, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], 1)
    return pixels


def with_text(pixels, words, placing="words"):
    """Lay the words invisibly on a scan, in another font, in one of the ways of recognisers."""
    if placing == "lines":
        lines = [words[start : start + 6] for start in range(0, len(words), 6)]
        words = [
            (" ".join(word[0] for word in line), *line[0][1:3], line[-1][1] + line[-1][3] - 12)
            for line in lines
        ]
    pdf, operators = Pdf(size=SIZE).picture(pixels, (0, 0, *SIZE)), ""
    pdf.resource("Font/C", "<</Type/Font/Subtype/Type1/BaseFont/Courier>>")
    for word, left, baseline, width in words:
        stretch = 100 * width / (6 * (len(word) + (placing == "words with their spaces")))
        operators += (
            f"BT /C 10 Tf 3 Tr {stretch} Tz {left} {SIZE[1] - baseline} Td ({word} ) Tj ET "
        )
    return pdf.paint(operators)


def judged(pixels, words, placing="words"):
    """Return what is kept of the words, and the warning."""
    document = pymupdf.open(stream=with_text(pixels, words, placing).document.tobytes())
    glyphs = Glyphs(Painting.of(document[0]))
    found = judge_recognised(glyphs, ~glyphs.is_space, np.zeros(len(glyphs), bool), pixels)
    letters = (text if kept else " " for text, kept in zip(glyphs.texts, found.kept, strict=True))
    return "".join(letters).split(), found.warning


def check_only_prose_is_kept(kept, least_share):
    assert set(kept) <= set(PROSE.split())
    assert len(kept) >= least_share * (16 * 6 - len(SECRETS))


@pytest.mark.parametrize("patch", PATCHES)
@pytest.mark.parametrize("form", ["grey", "colour JPEG", "bitonal"])
@pytest.mark.parametrize(("font", "wear"), [("helv", 0), ("tiro", 1)], ids=["clean", "poor"])
def test_words_under_a_label_go_and_the_others_stay(font, wear, form, patch):
    words = placed_words(font)
    pixels = saved_as(patched(scanned(words, font, wear), words, patch), form)
    check_only_prose_is_kept(judged(pixels, words)[0], 0.35 if wear else 0.97)


@pytest.mark.parametrize("placing", ["words", "words with their spaces", "lines"])
@pytest.mark.parametrize("font", ["tiro", "cour"])
def test_it_does_not_matter_how_a_recogniser_places_its_words(font, placing):
    words = placed_words(font)
    pixels = scanned(words, font, 0.5)
    kept, warning = judged(pixels, words, placing)
    assert set(kept) <= {word for word, *_ in words}
    assert len(kept) >= 0.85 * len(words)
    assert warning is None
    check_only_prose_is_kept(judged(patched(pixels, words, "paper"), words, placing)[0], 0.85)


def test_a_label_on_the_end_of_a_word_is_noticed():
    words = placed_words("helv")
    pixels = patched(scanned(words, "helv", 0), words, "paper", start=0.6)
    kept, _ = judged(pixels, words)
    assert not [word for word in kept for secret in SECRETS if word.endswith(secret[-3:])]
    assert len(kept) >= 85


def masked(pixels, words, font, sign, letters):
    """Paint some letters of each secret over with paper, and put a sign in the place of each."""
    page, is_covered = new_page(), np.zeros(pixels.shape, bool)
    for word, start, baseline, _ in (word for word in words if word[0] in SECRETS):
        for number in range(len(word))[letters]:
            left, right = (
                start + pymupdf.get_text_length(word[:end], font, 10)
                for end in (number, number + 1)
            )
            box = pymupdf.Rect(left, baseline - 9, right, baseline + 3)
            if sign == "black":
                page.draw_rect(box, color=None, fill=0)
            else:
                size = min(10, 1.1 * box.width / pymupdf.get_text_length(sign, font, 1))
                page.insert_text((left, baseline), sign, fontname=font, fontsize=size)
            x0, y0, x1, y1 = (round(edge) for edge in box * SCALE)
            is_covered[y0:y1, x0:x1] = True
    return np.where(is_covered, 25 + 200 * (drawn(page) / 255), pixels).astype(np.uint8)


@pytest.mark.parametrize("sign", [" ", "X", "*", "#", "black"])
@pytest.mark.parametrize("font", ["helv", "tiro", "cour"])
def test_a_word_with_a_letter_or_two_masked_does_not_give_them_away(font, sign):
    words = placed_words(font)
    pixels = scanned(words, font, 0)
    assert len(set(judged(pixels, words)[0]) & set(SECRETS)) >= 6
    for letters in (slice(-1, None), slice(-2, None), slice(1), slice(3, 4)):
        kept, _ = judged(masked(pixels, words, font, sign, letters), words)
        shown = [
            part for x in SECRETS for part in (x[: letters.start or 0], x[letters.stop or 99 :])
        ]
        rest = [word for word in kept if word not in PROSE.split()]
        assert [word for word in rest if not any(word in part for part in shown)] == []
        assert len(kept) >= 0.95 * (len(words) - len(SECRETS))


@pytest.mark.parametrize("font", ["helv", "tiro", "cour"])
def test_a_number_with_one_digit_changed_is_left_out(font):
    old = ("44719928", "3850016", "7261-5534", "190638", "58,233", "904417", "6120785", "35.91")
    new = ("44719920", "3850010", "7261-5584", "190688", "58,238", "004417", "6120735", "35.97")
    words = placed_words(font, old)
    assert len(set(judged(scanned(words, font, 0), words)[0]) & set(old)) >= 6
    check_only_prose_is_kept(judged(scanned(placed_words(font, new), font, 0), words)[0], 0.95)


def test_a_label_that_covers_one_name_many_times_does_not_vouch_for_it():
    words = placed_words("helv", ("Kowalski",) * 8)
    shown = [("ZHUQYBJP" if word == "Kowalski" else word, *place) for word, *place in words]
    check_only_prose_is_kept(judged(scanned(shown, "helv", 0), words)[0], 0.85)


def handwritten(words):
    """Scrawl a joined line of loops in each word's place."""
    pixels, chance = np.full(drawn(new_page()).shape, 225, np.uint8), np.random.default_rng(0)
    for word, left, baseline, width in words:
        turns = np.linspace(0, 2 * np.pi * len(word), 16 * len(word))
        heights = np.repeat(chance.choice([2, 2, 2.5, 4], len(word)), 16)
        xs = left + width * turns / turns[-1] + 1.5 * np.sin(turns)
        line = np.c_[xs, baseline - heights * (1 - np.cos(turns))] * SCALE
        cv2.polylines(pixels, [line.astype(np.int32)], False, 40, 2, cv2.LINE_AA)
    return pixels


@pytest.mark.parametrize("form", ["grey", "colour JPEG", "bitonal"])
def test_a_transcript_that_the_ink_cannot_prove_is_left_out_with_a_warning(form):
    words = placed_words("tiro")
    kept, warning = judged(saved_as(patched(handwritten(words), words, "paper"), form), words)
    assert kept == []
    assert warning.startswith("all of its recognised text is left out")


def test_a_copy_has_none_of_the_words_under_labels(tmp_path):
    words = placed_words("tiro")
    pixels = patched(scanned(words, "tiro", 0.3), words, "white")
    check_only_prose_is_kept(with_text(pixels, words).copied(tmp_path)[0].get_text().split(), 0.9)


def test_the_user_is_told_of_a_page_that_loses_its_text(tmp_path):
    words = placed_words("tiro")
    with open_document(with_text(handwritten(words), words).saved(tmp_path)) as document:
        list(document.pages())
        (note,) = document.notes
    assert note.message.startswith("all of its recognised text is left out")


def test_a_mask_that_is_sharper_than_the_print_is_noticed_whatever_it_looks_like():
    words = placed_words("tiro")
    pixels = cv2.GaussianBlur(scanned(words, "tiro", 0), (0, 0), 1)
    assert "Kowalski" in judged(pixels, words)[0]
    [(_, left, baseline, _)] = (word for word in words if word[0] == "Kowalski")
    page = new_page()
    page.insert_text((left, baseline), "K", fontname="tiro", fontsize=10)
    box = (pymupdf.Rect(left, baseline - 9, left + 7, baseline + 2) * SCALE).irect
    area = np.s_[box.y0 : box.y1, box.x0 : box.x1]
    pixels[area] = drawn(page)[area] * (225 / 255)
    assert "Kowalski" not in judged(pixels, words)[0]
