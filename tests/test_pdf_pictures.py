"""The pictures and drawings of a page that stays text."""

import io
import math

import cv2
import numpy as np
import pikepdf
import pymupdf
import pytest
from PIL import Image

import typeset_pdfs
from pdfs import Pdf, line
from screennet.documents import open_document
from screennet.documents.typeset import Moves

A4 = 595, 842
WORDS = "Letters enough to name a copy stand at the head of this page, above all of the rest"
BODY = "".join(line(WORDS, y) for y in (800, 785, 770, 755))
# As its left, bottom, width and height. The secret is in the middle of it.
FRAME, COVER = (100, 100, 200, 200), "160 160 80 80 re"


def page(content="", body=BODY):
    return Pdf(body + content, A4)


def photo(side=200, seed=0):
    noise = np.random.default_rng(seed).integers(40, 216, (side // 8, side // 8, 3), np.uint8)
    return cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC)


def with_secret(secret, side=200):
    pixels, middle = photo(side), slice(side * 32 // 100, side * 68 // 100)
    pixels[middle, middle] = photo(side, 1 + secret)[middle, middle]
    return pixels


def outlined(secret, x=170, y=190, count=5):
    """Shapes like outlined letters, which differ with the secret."""
    tall = 12 + 3 * secret
    corners = (0, 0), (8, 0), (8, 2), (2, 2), (2, tall - 2), (8, tall - 2), (8, tall), (0, tall)
    return "".join(
        " ".join(f"{x + 12 * n + a} {y + b} {'l' if a or b else 'm'}" for a, b in corners) + " h "
        for n in range(count)
    )


def curve(secret=0, x=100, y=100, step=10, count=36):
    heights = [y + 100 + 80 * math.sin(n / 2) + 9 * secret * (n == 10) for n in range(count)]
    return " ".join(f"{x + step * n} {h:.1f} {'l' if n else 'm'}" for n, h in enumerate(heights))


class Copy:
    def __init__(self, pdf, folder, change=lambda pixels: pixels):
        with open_document(pdf.saved(folder), flatten=False) as document:
            [self.page] = document.pages()
            assert self.page.typeset, "the page was flattened"
            typeset, self.path = self.page.typeset, folder / "copy.pdf"
            self.pictures = typeset.pictures
            self.marked = [change(picture.pixels) for picture in self.pictures]
            typeset.write(Moves(np.zeros(len(typeset.letters))), self.marked, folder / "page")
            document.assemble([folder / "page"], self.path)
        with pikepdf.open(self.path) as copy:
            streams = [x for x in copy.objects if isinstance(x, pikepdf.Stream)]
            self.streams = sorted(x.read_raw_bytes() for x in streams)
            images = [x for x in streams if x.get("/Subtype") == "/Image"]
            self.images = [
                np.array(pikepdf.PdfImage(x).as_pil_image(apply_mask=False)) for x in images
            ]
            self.content = b"".join(
                x.read_bytes() for x in streams if x.get("/Subtype") in (None, "/Form")
            )
        self.drawn, self.source = drawn(self.path), drawn(folder / "a.pdf")

    def looks_like_its_source(self):
        apart = cv2.absdiff(*(cv2.blur(x, (7, 7)) for x in (self.drawn, self.source)))
        return apart.max() < 48 and apart.mean() < 0.6  # an image's edge may be a pixel off


def drawn(path):
    with pymupdf.open(path) as document:
        return np.array(document[0].get_pixmap(dpi=100).pil_image())


def state(pdf, entries):
    pdf.resource("ExtGState/G", f"<<{entries}>>")
    return pdf


def under_a_box(secret, box=FRAME):
    return page().picture(with_secret(secret), box).paint(f"{COVER} f")


def small_under_a_box(secret):
    return page().picture(with_secret(secret), (170, 170, 60, 60)).paint("188 188 24 24 re f")


def under_a_box_that_is_nearly_opaque(secret):
    pdf = state(page(), "/ca .98").picture(with_secret(secret), FRAME)
    return pdf.paint(f"/G gs {COVER} f")


def under_a_box_that_multiplies(secret):
    pdf = state(page(), "/BM/Multiply").picture(with_secret(secret), FRAME)
    return pdf.paint(f"/G gs {COVER} f")


def under_another_picture(secret):
    return page().picture(with_secret(secret), FRAME).picture(photo(320), (160, 160, 80, 80))


def under_a_letter(secret):
    pdf = page().picture(with_secret(secret), FRAME)
    pdf.resource("Font/Z", "<</Type/Font/Subtype/Type1/BaseFont/ZapfDingbats>>")
    return pdf.paint("BT /Z 130 Tf 150 155 Td (n) Tj ET")


def cropped_by_a_clip(secret):
    return page("q 100 100 200 55 re W n").picture(with_secret(secret), FRAME).paint("Q")


def cut_out_by_a_clip(secret):
    return page(f"q 100 100 200 200 re {COVER} W* n").picture(with_secret(secret), FRAME).paint("Q")


def turned_and_cropped(secret):
    pdf = page("q 0 0 595 130 re W n .8 .6 -.6 .8 160 -80 cm")
    return pdf.picture(with_secret(secret), FRAME).paint("Q")


def past_the_crop_box(secret):
    pdf = page().picture(with_secret(secret), FRAME)
    pdf.set(pdf.page, CropBox="[0 245 595 842]")
    return pdf


def where_its_mask_is_clear(secret):
    pdf, mask = page("0 1 1 rg 90 90 99 99 re f"), np.full((200, 200), 255, np.uint8)
    mask[60:140, 60:140] = 0
    return pdf.picture(with_secret(secret), FRAME, f"/SMask {pdf.image(mask)}")


def a_stencil_under_a_box(secret):
    return page().picture(with_secret(secret)[..., 0] > 128, FRAME).paint(f"{COVER} f")


def inline_under_a_box(secret):
    data = with_secret(secret, 64).tobytes().hex()
    image = f"BI /W 64 /H 64 /BPC 8 /CS /RGB /F /AHx ID {data}> EI"
    return page(f"q 200 0 0 200 100 100 cm {image} Q 150 150 100 100 re f")


def in_strips_under_a_box(secret):
    pdf = page()
    for number, strip in enumerate(np.split(with_secret(secret), 20)):
        pdf.picture(strip, (100, 290 - 10 * number, 200, 10))
    return pdf.paint(f"{COVER} f")


def in_a_pattern_under_a_box(secret):
    pdf = page(f"/Pattern cs /P scn 100 100 200 200 re f 0 g {COVER} f")
    tile = "/PatternType 1/PaintType 1/TilingType 1/BBox[0 0 400 400]/XStep 400/YStep 400"
    resources = f"/Resources<</XObject<</I {pdf.image(with_secret(secret))}>>>>"
    pdf.resource("Pattern/P", f"<<{tile}{resources}>>", "200 0 0 200 100 100 cm /I Do")
    return pdf


def under_a_box_in_a_faint_group(secret):
    pdf = state(page("/G gs /X Do"), "/ca .5")
    form = "/Subtype/Form/BBox[0 0 595 842]/Group<</S/Transparency>>"
    resources = f"/Resources<</XObject<</I {pdf.image(with_secret(secret))}>>>>"
    content = f"q 200 0 0 200 100 100 cm /I Do Q {COVER} f"
    pdf.resource("XObject/X", f"<<{form}{resources}>>", content)
    return pdf


def outlines_under_a_box(secret):
    return page(f"{outlined(0, 100, count=4)} {outlined(secret)} f {COVER} f")


def outlines_under_a_picture(secret):
    return page(f"{outlined(secret)} f").picture(photo(), FRAME)


def outlines_in_white_on_white(secret):
    return page(f"1 g {outlined(secret)} f")


def outlines_in_the_colour_of_the_page(secret):
    return Pdf(f".8 .9 1 rg 0 0 595 842 re f {outlined(secret)} f 0 g {BODY}", A4)


def clear_outlines_on_a_picture(secret):
    pdf = state(page(), "/ca 0").picture(photo(), FRAME)
    return pdf.paint(f"/G gs {outlined(secret)} f")


def white_outlines_that_run_off_a_dark_box(secret):
    return page(f"160 180 80 16 re f 1 g {outlined(secret)} f")


def a_white_stencil_that_runs_off_a_dark_box(secret):
    pdf = page("110 110 40 180 re f 1 g")
    return pdf.picture(with_secret(secret)[..., 0] > 128, FRAME)


def multiplied_with_a_black_box(secret):
    return state(page(f"{COVER} f /G gs"), "/BM/Multiply").picture(with_secret(secret), FRAME)


def outlines_whose_tops_are_covered(secret):
    return page(f"{outlined(secret, y=155)} f {COVER} f")


def outlines_as_a_clip_under_a_box(secret):
    shapes = outlined(0, 100, count=4) + outlined(secret)
    return page(f"q {shapes} W n 90 180 200 40 re f Q {COVER} f")


def squares_under_a_box(secret):
    return page(f"170 170 4 4 re {180 + 8 * secret} 170 4 4 re f {COVER} f")


def a_bar_that_ends_under_a_box(secret):
    return page(f"1 0 0 rg 190 130 20 {50 + 30 * secret} re f 0 g {COVER} f")


def a_curve_that_passes_under_a_box(secret):
    return page(f"{curve(secret, count=16)} S 175 100 50 60 re f")


SCRIBBLE = "2 w " + " ".join(f"160 {y} m 240 {y} l" for y in range(161, 240, 3)) + " S"


def under_a_scribble(secret):
    pixels = photo(400)
    pixels[121:280:6, 130:270] = 255 * secret
    return page().picture(pixels, FRAME).paint(SCRIBBLE)


def outlines_under_a_scribble(secret):
    x = 174 + 2 * secret  # the end of a bar that one stroke covers
    letter = f"170 190 m 172 190 l 172 196.7 l {x} 196.7 l {x} 197.3 l 172 197.3 l 172 201 l"
    return page(f"{letter} 180 201 l 180 204 l 170 204 l f {SCRIBBLE}")


def a_bar_that_ends_just_under_a_box(secret):
    return page(f"1 0 0 rg 190 130 20 {30.6 + 0.5 * secret} re f 0 g {COVER} f")


def a_bar_that_ends_under_a_line(secret):
    return page(f"1 0 0 rg 190 130 20 {28.8 + 2.4 * secret} re f 4 w 160 160 m 240 160 l S")


def a_black_bar_that_runs_onto_a_black_box(secret):
    return page(f"{COVER} f 190 130 20 {50 + 30 * secret} re f")


def rounded_bar(secret):
    top = 190 + 30 * secret
    return f"190 130 m 210 130 l 210 {top} l 210 {top + 9} 190 {top + 9} 190 {top} c h"


def a_rounded_bar_that_ends_under_a_box(secret):
    return page(f"1 0 0 rg {rounded_bar(secret)} B 0 g {COVER} f")


def a_bar_as_a_clip(secret):
    bar = f"190 130 20 {50 + 30 * secret} re"
    return page(f"q {bar} W n 1 0 0 rg 100 100 200 200 re f Q {COVER} f")


def a_rounded_bar_as_a_clip(secret):
    return page(f"q {rounded_bar(secret)} W n 1 0 0 rg 100 100 200 200 re f Q {COVER} f")


def a_rounded_bar_of_a_picture(secret):
    return page(f"q {rounded_bar(secret)} W n").picture(photo(), FRAME).paint(f"Q {COVER} f")


def a_rounded_bar_of_a_gradient(secret):
    pdf = page(f"/Pattern cs /P scn {rounded_bar(secret)} f 0 g {COVER} f")
    shades = "/Function<</FunctionType 2/Domain[0 1]/C0[0]/C1[.8]/N 1>>"
    shading = f"<</ShadingType 2/ColorSpace/DeviceGray/Coords[180 0 220 0]{shades}>>"
    pdf.resource("Pattern/P", f"<</PatternType 2/Shading{shading}>>")
    return pdf


def an_arrow_that_points_under_a_box(secret):
    return page(f"q 130 120 m {178 + 27 * secret} {184 + 36 * secret} l S Q {COVER} f")


def a_dashed_line_that_starts_under_a_box(secret):
    return page(f"q [4 2] 0 d {176 + 18 * secret} 200 m 100 200 l S Q {COVER} f")


def outlines_whose_tips_are_covered(secret):
    corners = f"170 150 m 178 150 l 178 160.9 l {176 - 4 * secret} 160.9 l 176 160.5 l 176 152 l"
    return page(f"{corners} 170 152 l f {COVER} f")


def squares_just_inside_a_box(secret):
    return page(f"{170 + 8 * secret} 160.5 .6 .6 re f {COVER} f")


def outlines_under_a_line(secret):
    return page(f"{170 + 8 * secret} 199.4 1.2 1.2 re f 2.2 w 160 200 m 240 200 l S")


def under_a_line(secret):
    pixels = photo(400)
    pixels[199:201, 130:270] = 255 * secret
    return page().picture(pixels, FRAME).paint("2 w 160 200 m 240 200 l S")


def a_chart_whose_peak_is_whited_out(secret):
    peak = f"460 100 m 470 330 l 480 {400 + 50 * secret} l 490 330 l 500 100 l"
    return page(f"{curve()} {peak} S 1 g 440 310 100 400 re f")


def a_white_bar_under_a_white_out(secret):
    return page(f"170 170 9 9 re f 1 g 150 150 {60 + 30 * secret} 60 re f 165 165 9 20 re f")


def a_clear_bar_over_a_white_out(secret):
    pdf = state(page("170 170 9 9 re f 1 g 165 165 9 20 re f"), "/ca 0")
    return pdf.paint(f"/G gs 150 150 {60 + 30 * secret} 60 re f")


def a_bar_that_ends_a_hair_under_a_box(secret):
    return page(f"1 0 0 rg 190 130 20 {30.08 + 0.1 * secret} re f 0 g {COVER} f")


def a_black_bar_that_ends_a_hair_onto_a_black_box(secret):
    return page(f"{COVER} f 190 130 20 {30.08 + 0.1 * secret} re f")


def a_line_that_ends_a_hair_under_a_disc(secret):
    disc = "170 200 m 170 240 230 240 230 200 c 230 160 170 160 170 200 c f"
    return page(f"1 0 0 RG 200 130 m 200 {170.1 + 0.1 * secret} l S {disc}")


def a_bar_that_ends_a_hair_under_a_picture(secret):
    pdf = page(f"1 0 0 rg 190 130 20 {30.08 + 0.1 * secret} re f")
    return pdf.picture(photo(), (160, 160, 80, 80))


def a_bar_that_ends_a_hair_past_its_clip(secret):
    return page(f"q 100 100 200 60 re W n 1 0 0 rg 190 130 20 {30.08 + 0.1 * secret} re f Q")


def a_bar_that_ends_under_a_thin_rule(secret):
    return page(f"1 0 0 rg 190 130 20 {30.1 + 0.3 * secret} re f 0 g 160 160 80 .5 re f")


def a_colour_under_a_box_of_its_own_size(secret):
    return page(f"{secret} {1 - secret} 0 rg {COVER} f 0 g {COVER} f")


def a_cell_that_ends_under_its_frame(secret):
    side = 79.2 + 0.3 * secret
    return page(f".8 g 160.4 160.4 {side} {side} re f 1.5 w {COVER} S")


def a_white_out_on_one_corner_of_a_box(secret):
    return page(f"{COVER} f 1 g 220 220 {60 + 30 * secret} 60 re f")


def a_white_out_on_the_end_of_a_word(secret):
    return page(f"{line('Signed', 200, 150, size=20)} 1 g 170 211 {90 + 30 * secret} 30 re f")


def a_black_out_that_is_drawn_word_by_word(secret):
    return page(
        f"100 200 {30 + 20 * secret} 12 re f {129 + 20 * secret} 200 {71 - 20 * secret} 12 re f"
    )


def outlines_whose_tips_are_a_hair_under_a_box(secret):
    corners = f"170 150 m 178 150 l 178 160.2 l {176 - 4 * secret} 160.2 l 176 160.05 l 176 152 l"
    return page(f"{corners} 170 152 l f {COVER} f")


def a_line_that_ends_under_a_thicker_one(secret):
    return page(f"100 200 m {180 + 30 * secret} 200 l S 1 0 0 RG 3 w 160 200 m 240 200 l S")


def under_the_thin_strokes_of_letters(secret):
    words = line("Thin strokes", 190, 120, size=18)
    is_inked = Pdf(words, A4).drawn(288)[4 * 542 : 4 * 742, 400:1200] == 0
    pixels = photo(400)
    pixels[cv2.resize(is_inked * np.float32(1), (400, 400), interpolation=cv2.INTER_AREA) == 1] = (
        255 * secret
    )
    return page().picture(pixels, FRAME).paint(words)


SIMPLE_SHAPES = [
    *(a_bar_that_ends_a_hair_under_a_box, a_black_bar_that_ends_a_hair_onto_a_black_box),
    *(a_line_that_ends_a_hair_under_a_disc, a_bar_that_ends_a_hair_past_its_clip),
    *(a_bar_that_ends_under_a_thin_rule, a_colour_under_a_box_of_its_own_size),
    *(a_cell_that_ends_under_its_frame, a_white_out_on_one_corner_of_a_box),
    *(a_line_that_ends_under_a_thicker_one, a_black_out_that_is_drawn_word_by_word),
    *(a_white_bar_under_a_white_out, a_clear_bar_over_a_white_out),
    *(a_bar_that_ends_under_a_box, a_bar_that_ends_just_under_a_box, a_bar_that_ends_under_a_line),
    *(a_black_bar_that_runs_onto_a_black_box, a_rounded_bar_that_ends_under_a_box, a_bar_as_a_clip),
    *(an_arrow_that_points_under_a_box, a_dashed_line_that_starts_under_a_box),
    *(squares_just_inside_a_box, outlines_under_a_line),
]
HIDINGS = [
    *SIMPLE_SHAPES,
    *(a_bar_that_ends_a_hair_under_a_picture, outlines_whose_tips_are_a_hair_under_a_box),
    *(a_white_out_on_the_end_of_a_word, under_the_thin_strokes_of_letters),
    *(a_rounded_bar_as_a_clip, a_rounded_bar_of_a_picture, a_rounded_bar_of_a_gradient),
    *(outlines_whose_tips_are_covered, under_a_line, a_chart_whose_peak_is_whited_out),
    *(under_a_box, small_under_a_box, under_a_box_that_is_nearly_opaque, under_another_picture),
    *(under_a_box_that_multiplies, under_a_letter, cropped_by_a_clip, cut_out_by_a_clip),
    *(turned_and_cropped, past_the_crop_box, where_its_mask_is_clear, a_stencil_under_a_box),
    *(inline_under_a_box, in_strips_under_a_box, in_a_pattern_under_a_box),
    *(under_a_box_in_a_faint_group, outlines_under_a_box, outlines_under_a_picture),
    *(outlines_in_white_on_white, outlines_in_the_colour_of_the_page, clear_outlines_on_a_picture),
    *(outlines_whose_tops_are_covered, outlines_as_a_clip_under_a_box, squares_under_a_box),
    *(white_outlines_that_run_off_a_dark_box, a_white_stencil_that_runs_off_a_dark_box),
    *(multiplied_with_a_black_box, under_a_scribble, outlines_under_a_scribble),
    a_curve_that_passes_under_a_box,
]
QUICK = under_a_box, cropped_by_a_clip, outlines_under_a_box, outlines_in_white_on_white


@pytest.mark.parametrize(
    "make", [x if x in QUICK else pytest.param(x, marks=pytest.mark.slow) for x in HIDINGS]
)
def test_no_stream_of_a_copy_depends_on_what_its_source_hides(make, tmp_path):
    one, other = (Copy(make(secret), tmp_path) for secret in (0, 1))
    assert make(0).document.tobytes(no_new_id=True) != make(1).document.tobytes(no_new_id=True)
    assert one.streams == other.streams
    assert make not in SIMPLE_SHAPES or not one.images, "they stay sharp"
    assert one.looks_like_its_source()


@pytest.mark.parametrize("cover", ["a picture with a mask", "an intricate shape"])
def test_a_white_out_is_not_cut_to_the_ink_that_it_hides(cover, tmp_path):
    def copied(secret):
        scan = np.full((200, 200), 255, np.uint8)
        scan[10:20], scan[95:105, 80 : 100 + 20 * secret] = 0, 0
        pdf = page("/Figure<</MCID 0>>BDC").picture(scan, FRAME).paint("EMC 1 g")
        if cover == "an intricate shape":
            pdf.paint("160 160 m 240 160 l 240 240 l 200 225 l 160 240 l f")
        else:
            mask = pdf.image(cv2.circle(np.zeros((99, 99), np.uint8), (49, 49), 49, 255, -1))
            pdf.picture(np.full((9, 9), 255, np.uint8), (160, 160, 80, 80), f"/SMask {mask}")
        return typeset_pdfs.Copy.of(pdf, tmp_path).path.read_bytes()

    assert copied(0) == copied(1)


def test_a_picture_under_letters_that_cannot_stay_text_is_not_in_a_copy(tmp_path):
    def copied(secret):
        pixels = photo(400)
        pixels[190:200, 104:116] = 255 * secret
        pdf = page().picture(pixels, FRAME)
        typeset_pdfs.cid_font(pdf, "B", dict.fromkeys("abcd", ((0, 0, 600, 700),)))
        pdf.paint("BT /B 20 Tf 150 198 Td <0001000200030004> Tj ET")
        return typeset_pdfs.Copy.of(pdf, tmp_path).path.read_bytes()

    assert copied(0) == copied(1)


def test_cells_of_one_colour_stay_drawn_without_their_seams(tmp_path):
    copy = Copy(page("".join(f"{100 + 33.3 * n} 200 33.3 14 re f " for n in range(4))), tmp_path)
    assert (copy.content.count(b" re "), copy.images) == (1, [])


def test_a_picture_under_a_highlight_is_kept_whole_on_its_own_pixels(tmp_path):
    pdf = state(page(), "/BM/Multiply").picture(photo(), FRAME)
    copy = Copy(pdf.paint(f"/G gs 1 1 0 rg {COVER} f"), tmp_path)
    [picture] = copy.pictures
    assert np.array_equal(picture.pixels, photo())
    corners = np.array([[0, 0, 1], [200, 200, 1]]) @ picture.to_page.T * 72 / 200
    assert np.allclose(corners, [[100, 542], [300, 742]], atol=0.3)


def test_a_gradient_that_its_group_masks_keeps_sharp_edges(tmp_path):
    pdf, group = page("/G gs /X Do"), "<</Subtype/Form/BBox[0 0 595 842]/Group<</S/Transparency>>"
    shades = "/Function<</FunctionType 2/Domain[0 1]/C0[0]/C1[.5]/N 1>>/Extend[true true]"
    shading = f"<</ShadingType 2/ColorSpace/DeviceGray/Coords[0 0 595 0]{shades}>>"
    content = "100 170 300 60 re W n /S sh"
    pdf.resource("XObject/X", f"{group}/Resources<</Shading<</S {shading}>>>>>>", content)
    state(pdf, f"/SMask<</S/Alpha/G {pdf.add(group + '>>', outlined(0) + 'f')}>>")
    assert max(image.shape[1] for image in Copy(pdf, tmp_path).images) >= 56 * 200 / 72


def test_a_sliced_picture_becomes_one(tmp_path):
    [picture] = Copy(in_strips_under_a_box(0), tmp_path).pictures
    assert np.array_equal(picture.pixels[:60], with_secret(0)[:60])


def test_a_coarse_picture_gets_room_for_the_mark(tmp_path):
    [picture] = Copy(page().picture(photo(40), FRAME), tmp_path).pictures
    assert len(picture.pixels) >= 100 * 200 / 72


def grainy(side, depth):
    grain = np.random.default_rng(0).integers(-depth, depth + 1, (side, side, 1))
    return (photo(side) // 2 + 64 + grain).astype(np.uint8)


@pytest.mark.parametrize("side", [220, 380])
def test_a_fine_photo_keeps_its_own_pixels(side, tmp_path):
    pixels = grainy(2 * side, 18)
    copy = Copy(page().picture(pixels, (100, 100, 144, 144)), tmp_path)
    assert np.array_equal(copy.pictures[0].pixels, pixels)
    assert copy.page.pixels.shape[1] == round(A4[0] * side / 72), "and the reference has them"


def test_a_fine_photo_with_no_fine_detail_leaves_its_page_as_it_is(tmp_path):
    copy = Copy(page().picture(grainy(760, 2), (100, 100, 144, 144)), tmp_path)
    assert copy.page.pixels.shape[1] == round(A4[0] * 200 / 72)


def test_a_thumbnail_keeps_neither_its_detail_nor_its_metadata(tmp_path):
    jpeg = io.BytesIO()
    Image.fromarray(photo(800)).save(jpeg, "JPEG", comment="Taken at home")
    pdf = page("q 60 0 0 60 100 100 cm /J Do Q")
    entries = "/Subtype/Image/Width 800/Height 800/BitsPerComponent 8/ColorSpace/DeviceRGB"
    pdf.set(pdf.resource("XObject/J", f"<<{entries}>>", jpeg.getvalue()), Filter="/DCTDecode")
    copy = Copy(pdf, tmp_path)
    assert not copy.pictures
    assert [len(image) < 330 for image in copy.images] == [True]
    assert not any(b"at home" in stream for stream in copy.streams)


def test_letters_show_through_the_clear_parts_of_a_picture(tmp_path):
    pdf, mask = page(line("A caption", 280, 110, size=14)), np.zeros((200, 200), np.uint8)
    mask[::8] = mask[1::8] = 255
    copy = Copy(pdf.picture(photo(), FRAME, f"/SMask {pdf.image(mask)}"), tmp_path)
    assert copy.looks_like_its_source()
    [stored_mask] = (image for image in copy.images if image.ndim == 2)
    assert stored_mask[:30].min() == 0
    assert stored_mask[30:].all(), "elsewhere the mask's lines are in the marked picture"


AXES = "100 300 m 100 100 l 460 100 l S "
CHARTS = {
    "line": f"{AXES} 0 0 1 RG {curve()} S",
    "bars": AXES + "".join(f"{110 + 30 * n} 100 20 {40 + 14 * n} re f " for n in range(11)),
    "dots": AXES + "".join(f"{110 + 9 * n} {110 + n * 37 % 180} 3 3 re f " for n in range(38)),
    "framed with the text": f"15 100 560 720 re S {curve(x=15, step=14)} S",
    "with a long note in a corner": f"{curve(step=6, count=70)} 520 700 l S "
    + "".join(line(WORDS, y, 120, size=7) for y in (690, 680, 670, 660)),
    "bars with a long note in a corner": ".6 g "
    + "".join(f"{100 + 60 * n} 100 60 {140 + 9 * n * n} re f " for n in range(8))
    + "0 g "
    + "".join(line(WORDS, y, 110, size=7) for y in (660, 650, 640, 630)),
    "one path over the whole page": "0 0 m 595 0 l 595 842 l 594 842 l 594 1 l 0 1 l h "
    + "".join(outlined(0, 110, y, 26) for y in range(120, 340, 70))
    + "f ",
    "outlines far apart": "".join(f"{outlined(0, 110, y, 30)} f " for y in range(120, 600, 70)),
}


@pytest.mark.parametrize("chart", CHARTS)
def test_a_chart_is_only_in_a_marked_picture_and_its_labels_stay_text(chart, tmp_path):
    pdf = page(CHARTS[chart] + line("Sales", 270, 120))
    assert Copy(pdf, tmp_path).looks_like_its_source()
    erased = Copy(pdf, tmp_path, lambda pixels: np.full_like(pixels, 255))
    assert erased.drawn[820:1020, 150:630].min() == 255
    assert "Sales" in pymupdf.open(erased.path)[0].get_text()


@pytest.mark.parametrize("box", [(0, 742, 595, 100), (0, 0, 595, 100), (0, 0, 64.8, 842)])
@pytest.mark.parametrize("is_drawing", [True, False])
def test_a_letterhead_over_a_tenth_of_the_page_is_marked(box, is_drawing, tmp_path):
    x, y, width, height = box
    waves = f"{width / 350} 0 0 {height / 200} {x} {y} cm {curve(x=0, y=0)} 350 0 l 0 0 l 0 200 l"
    shape = waves if is_drawing else f"{x} {y} {width} {height} re"
    body = "".join(line(WORDS, y, 80) for y in range(120, 730, 15))
    pdf = page(f"0 .3 .6 rg {shape} f", body)
    assert Copy(pdf, tmp_path).looks_like_its_source()
    erased = Copy(pdf, tmp_path, lambda pixels: np.full_like(pixels, 255))
    assert np.ptp(erased.drawn, axis=2).max() < 20, "no colour is left"


def test_the_hairlines_of_a_chart_are_as_dark_as_on_a_flattened_page(tmp_path):
    copy = Copy(page(f"0 w {CHARTS['line']} 100 320 m 460 320 l S"), tmp_path)
    [picture] = copy.pictures
    ink = (1 - picture.pixels[:40, 500, 0] / 255).sum() * picture.to_page[1, 1] * 72 / 200
    assert ink == pytest.approx(0.36, abs=0.04)


def test_a_page_whose_drawings_take_long_is_flattened(tmp_path):
    pdf = page("".join(f"{n} 0 m 590 {800 - n} l S " for n in range(80)))
    with open_document(pdf.saved(tmp_path), flatten=False) as document:
        assert next(document.pages()).typeset is None


@pytest.mark.parametrize("step", [80, 130])
def test_small_pictures_that_fill_a_region_together_are_marked(step, tmp_path):
    pdf = page()
    for number in range(12):
        pdf.picture(
            photo(64, number), (50 + step * (number % 4), 100 + step * (number // 4), 70, 70)
        )
    copy = Copy(pdf, tmp_path)
    assert len(copy.pictures) == len(copy.images) == 1
    assert cv2.absdiff(copy.drawn, copy.source).mean() < 1


def test_a_table_full_of_text_stays_drawn(tmp_path):
    rows = range(300, 600, 20)
    shading = "".join(f".9 g 15 {y} 500 20 re f " for y in rows[::2])
    cells = "".join(f"0 g 15 {y} 500 20 re S {line(WORDS, y + 6)}" for y in rows)
    copy = Copy(page(shading + cells), tmp_path)
    assert not copy.images
    assert np.array_equal(copy.drawn, copy.source)


def test_a_plain_panel_is_marked_through_its_own_sharp_outline(tmp_path):
    pdf = page("0 .4 .6 rg 100 100 m 500 100 l 300 400 l f")
    copy = Copy(pdf, tmp_path)
    assert copy.pictures[0].pixels.shape[1] < 450
    assert cv2.absdiff(copy.drawn, copy.source).max() <= 3


@pytest.mark.parametrize("ground", ["", ".1 .2 .5 rg 0 0 595 842 re f 1 g "])
def test_a_page_of_few_letters_gets_paper_that_keeps_a_faint_mark(ground, tmp_path):
    cells = np.random.default_rng(0).normal(0, 1, (424, 300)).astype(np.float32)
    mark = cv2.resize(cells, A4, interpolation=cv2.INTER_CUBIC)

    def change(pixels):
        return np.rint(np.minimum(pixels, 254).T + mark.T).T.clip(0, 255).astype(np.uint8)

    copy = Copy(page(body=ground + line("Part Two", 500)), tmp_path, change)
    [stored] = copy.images
    assert np.corrcoef(np.atleast_3d(stored).mean(axis=2).ravel(), mark.ravel())[0, 1] > 0.75
    assert np.abs(copy.drawn.mean(axis=(0, 1)) - copy.source.mean(axis=(0, 1))).max() < 2
    assert copy.drawn[:300].std(axis=(0, 1)).min() > 0.3, "nothing is painted over the paper"


def test_a_picture_stays_in_its_figure(tmp_path):
    pdf = page("/Figure<</MCID 0>>BDC").picture(photo(), FRAME).paint("EMC")
    tree = pdf.add("<</Type/StructTreeRoot>>")
    figure = pdf.add(f"<</S/Figure/Alt(A meadow)/K 0/Pg {pdf.page} 0 R/P {tree}>>")
    pdf.set(tree, K=figure, ParentTree=f"<</Nums[0[{figure}]]>>")
    pdf.set(pdf.root, StructTreeRoot=tree, MarkInfo="<</Marked true>>")
    pdf.set(pdf.page, StructParents="0")
    content = Copy(pdf, tmp_path).content
    assert b" Do" in content.partition(b"/Figure")[2].partition(b"EMC")[0]


@pytest.mark.slow
def test_a_chart_that_overlaps_another_does_not_hide_its_lines(corpus, tmp_path):
    pdf = Pdf()
    pdf.document = pymupdf.open(corpus / "paper/test/invoice-09874.pdf")
    copy = Copy(pdf, tmp_path)
    assert len(copy.pictures) == 2
    assert cv2.absdiff(*(cv2.blur(x, (5, 5)) for x in (copy.drawn, copy.source))).max() < 20
