"""Outlined letters and filled rules that are so thin that MuPDF would draw next to nothing.

Other viewers give them a pixel. MuPDF's least line width holds only for stroked paths.
"""

from collections.abc import Callable, Sequence
from typing import Any

from pymupdf import _mupdf, mupdf

# In points. What is thinner than the first gets the second, which is a pixel at 200 dpi.
HAIRLINE, DRAWN_WIDTH = 0.25, 0.36
# A shorter box is a speck, or a piece of a picture, and not a rule.
LEAST_RULE = 2

_PASSED_ON = (
    *("stroke_path", "clip_path", "clip_stroke_path", "pop_clip", "fill_shade"),
    *("fill_text", "clip_text", "ignore_text", "fill_image", "fill_image_mask", "clip_image_mask"),
    *("begin_mask", "end_mask", "begin_group", "end_group", "begin_tile", "end_tile"),
    *("render_flags", "set_default_colorspaces", "begin_metatext", "end_metatext"),
)
_CALLED = {"end_mask": "end_mask_tr", "begin_tile": "begin_tile_tid"}


def is_hairline_stroke(stroke: Any, matrix: Any) -> bool:
    scale = mupdf.ll_fz_matrix_expansion(matrix)
    return bool(scale > 0 and stroke.linewidth * scale < HAIRLINE)


def is_hairline_box(box: Sequence[float]) -> bool:
    width, height = box[2] - box[0], box[3] - box[1]
    return 0 <= min(width, height) < HAIRLINE and max(width, height) > LEAST_RULE


def thickened(display_list: Any) -> Any:
    """Return a display list like this one, in which hairlines show."""
    result = mupdf.FzDisplayList(mupdf.fz_bound_display_list(display_list))
    recorder, everywhere = mupdf.fz_new_list_device(result), mupdf.FzRect.Fixed_INFINITE
    device, cookie = _Thickener(recorder.m_internal), mupdf.FzCookie()
    mupdf.fz_run_display_list(
        display_list, device, mupdf.FzMatrix(), mupdf.FzRect(everywhere), cookie
    )
    mupdf.fz_close_device(recorder)
    return display_list if cookie.m_internal.errors else result


class _Thickener(mupdf.FzDevice2):  # type: ignore[misc]
    """A MuPDF device that passes every step on to another."""

    def __init__(self, target: Any) -> None:
        super().__init__()
        self._target = target
        for name in _PASSED_ON:
            setattr(self, name, _passing_on(_CALLED.get(name, name), target))
        for name in (*_PASSED_ON, "fill_path", "stroke_text", "clip_stroke_text"):
            getattr(self, f"use_virtual_{name}")()

    def fill_path(self, _: Any, path: Any, even_odd: int, matrix: Any, *paint: Any) -> None:
        box = mupdf.ll_fz_bound_path(path, None, matrix)
        if is_hairline_box((box.x0, box.y0, box.x1, box.y1)):
            x, y = (max(DRAWN_WIDTH - side, 0) / 2 for side in (box.x1 - box.x0, box.y1 - box.y0))
            rule, unmoved = mupdf.fz_new_path(), mupdf.FzMatrix()
            mupdf.fz_rectto(rule, box.x0 - x, box.y0 - y, box.x1 + x, box.y1 + y)
            path, matrix = rule.m_internal, unmoved.internal()
        mupdf.ll_fz_fill_path(self._target, path, even_odd, matrix, *paint)

    def stroke_text(self, _: Any, *step: Any) -> None:
        self._outline(mupdf.ll_fz_stroke_text, *step)

    def clip_stroke_text(self, _: Any, *step: Any) -> None:
        self._outline(mupdf.ll_fz_clip_stroke_text, *step)

    def _outline(
        self, call: Callable[..., None], text: Any, stroke: Any, matrix: Any, *paint: Any
    ) -> None:
        own = mupdf.FzStrokeState(mupdf.ll_fz_clone_stroke_state(stroke))
        if is_hairline_stroke(stroke, matrix):
            own.m_internal.linewidth = DRAWN_WIDTH / mupdf.ll_fz_matrix_expansion(matrix)
        call(self._target, text, own.m_internal, matrix, *paint)


def _passing_on(name: str, target: Any) -> Callable[..., Any]:
    call = getattr(_mupdf, f"ll_fz_{name}")  # PyMuPDF's own wrappers cannot take a C colour
    return lambda _, *step: call(target, *step)
