"""What can be told of a paint without drawing it."""

from collections.abc import Sequence

from screennet.documents.pdf.typeset.paints import Colour, Group, Paint, PathPaint, State, Tag
from screennet.documents.pdf.typeset.pictures.outlines import is_simple_clip

# Paint with more alpha than this hides what is under it, as `VISIBLE_CONTRAST` has it for letters.
OPAQUE = 0.94


def may_stay_vector(paint: Paint) -> bool:
    """Say whether it is a path that refers to nothing in which more could be hidden."""
    return (
        isinstance(paint, PathPaint)
        and not has_pattern(paint)
        and not has_soft_mask(paint)
        and all(is_simple_clip(clip) for state in _states(paint) for clip in state.clips)
    )


def has_soft_mask(paint: Paint) -> bool:
    return any(state.soft_mask for state in _states(paint))


def has_pattern(paint: Paint) -> bool:
    state = paint.state
    return bool((paint.fills and state.fill.pattern) or (paint.strokes and state.stroke.pattern))


def is_opaque(paint: Paint, *, stroke: bool = False) -> bool:
    """Say whether its state lets nothing show through its fill, or through its stroke."""
    alpha = paint.state.stroke_alpha if stroke else paint.state.fill_alpha
    return alpha > OPAQUE and blend_of(paint) == "Normal" and not effect_on(paint)


def blend_of(paint: Paint) -> str:
    """Return how it is blended with the page."""
    effect = effect_on(paint)
    return effect.state.blend if effect else paint.state.blend


def effect_on(paint: Paint) -> Group | None:
    """Return the outermost group around it that is not simply painted."""
    for group in paint.groups:
        if group.state.fill_alpha < 1 or group.state.blend != "Normal" or group.state.soft_mask:
            return group
    return None


def look_of(colour: Colour) -> object:
    """Return the same for a grey, however a device space gives it."""
    values = colour.values
    if colour.space == "DeviceCMYK" and len(values) == 4 and not any(values[:3]):
        return (1 - values[3],) * 3
    if colour.space in ("DeviceGray", "DeviceRGB"):
        return (values * 3)[:3]
    return colour


def tags_of(paint: Paint) -> tuple[Tag, ...]:
    return tuple(outer for outer in paint.within if isinstance(outer, Tag))


def element_of(paint: Paint) -> tuple[int, int] | None:
    """Return the marked content by which it belongs to the document's structure."""
    return next((tag.mcid for tag in reversed(tags_of(paint)) if tag.mcid), None)


def _states(paint: Paint) -> Sequence[State]:
    return [paint.state, *(group.state for group in paint.groups)]
