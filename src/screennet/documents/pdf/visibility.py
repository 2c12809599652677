"""Which drawn letters show: those without which the page would look different.

The page is drawn with them and without, so it does not matter what hides one.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from screennet.documents.pdf.glyphs import Glyphs
from screennet.imaging.arrays import Floats, Pixels

# Ink shows where it changes the page by this many levels.
VISIBLE_CONTRAST = 16
# A letter shows if the first share of its ink does. The second will do while it and so many
# neighbours on each side average the third, as in a word that is cut in half.
SURE_SHARE, LEAST_SHARE, USUAL_SHARE, NEIGHBOURS = 0.8, 0.35, 0.5, 2
# Pixels a point: for all letters, and again for those that partly show.
QUICK_SCALE, FINE_SCALE = 1.5, 4
# Letters whose boxes share more than this of the smaller could be taken for each other.
MOST_OVERLAP = 0.15
# In ems. The same letter again within this is a shadow or a false bold, and is judged with it.
TWIN_REACH = 0.2
# So many letters to each side tell whether a twin is part of a hidden passage.
COMPANY = 16
# Rounding changes a pixel with less ink than this by a level, or by none.
FAINTEST_INK = 32
# Each costs a drawing of the page. Nobody can read a letter in a deeper pile.
MOST_LAYERS = 12
# So many letters are compared with their neighbours at once.
BATCH = 128


def shown_glyphs(
    glyphs: Glyphs, candidates: Pixels, page_size: tuple[int, int]
) -> tuple[Pixels, Pixels]:
    """Say which of the `candidates` show, and which of those only repeat another in its place.

    `page_size` is that of the copy, in pixels.
    """
    if not candidates.any():
        return candidates, candidates
    scale = page_size[0] / glyphs.painting.bounds.width
    quick, fine = min(QUICK_SCALE, scale), min(FINE_SCALE, 2 * scale)
    boxes, _ = _in_pixels(glyphs, quick)
    candidates = candidates & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    later, earlier = _overlaps(glyphs, np.flatnonzero(candidates))
    is_twin = _are_twins(glyphs, later, earlier)
    shares = np.zeros(len(glyphs))
    for layer in _layers(glyphs, candidates, later[~is_twin], earlier[~is_twin]):
        shares[layer] = _shares_seen(glyphs, layer, quick)
        if (is_unsure := layer & (shares > LEAST_SHARE) & (shares <= SURE_SHARE)).any():
            shares[is_unsure] = _shares_seen(glyphs, is_unsure, fine)
    own = shares[candidates]
    usual = _means_around(own, glyphs.runs[candidates], NEIGHBOURS)
    shows = candidates.copy()
    shows[candidates] = (own > SURE_SHARE) | ((own > LEAST_SHARE) & (usual > USUAL_SHARE))
    return shows, _repeats(glyphs, shows, candidates & ~shows, later[is_twin], earlier[is_twin])


def _in_pixels(glyphs: Glyphs, scale: float) -> tuple[Pixels, tuple[int, int]]:
    """Return the letters' boxes in a drawing at this scale, and its size."""
    width, height = glyphs.painting.bounds.br
    size = max(1, round(width * scale)), max(1, round(height * scale))
    places = glyphs.boxes * np.tile([size[0] / width, size[1] / height], 2)
    rounded = np.hstack([np.floor(places[:, :2]), np.ceil(places[:, 2:])])
    return np.clip(rounded, 0, np.tile(size, 2)).astype(int), size


def _means_around(values: Floats, runs: Pixels, reach: int) -> Floats:
    """Average each letter's value with those of its neighbours in the same run."""
    places, sums = np.arange(len(values)), np.r_[0, np.cumsum(values)]
    starts = np.maximum(places - reach, np.searchsorted(runs, runs))
    ends = np.minimum(places + reach + 1, np.searchsorted(runs, runs, "right"))
    means: Floats = (sums[ends] - sums[starts]) / (ends - starts)
    return means


def _shares_seen(glyphs: Glyphs, layer: Pixels, scale: float) -> Floats:
    """Return how much of each letter's ink shows."""
    boxes, size = _in_pixels(glyphs, scale)
    boxes = boxes[layer]
    part = [*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()]
    whole, boxes = glyphs.painting.draw(size, part), boxes - np.tile(part[:2], 2)
    with glyphs.not_drawn(layer):
        red, green, blue = cv2.split(cv2.absdiff(whole, glyphs.painting.draw(size, part)))
    change, best = cv2.max(cv2.max(red, green), blue), np.zeros(len(boxes))
    for ink in _inks(glyphs, layer, size, part):
        _, ink = cv2.threshold(ink, FAINTEST_INK, 0, cv2.THRESH_TOZERO)
        contrast = cv2.divide(change, ink, scale=255)  # 0 where there is no ink
        _, is_seen = cv2.threshold(contrast, VISIBLE_CONTRAST - 1, 255, cv2.THRESH_BINARY)
        once = cv2.multiply(ink, contrast, scale=1 / 255)
        twice = cv2.multiply(once, contrast, scale=1 / 255)
        images = ink, cv2.bitwise_and(ink, is_seen), once, twice
        total, seen, first, second = (_box_sums(image, boxes).astype(float) for image in images)
        # White over black type shows strongly in a few places, and faintly in their blur.
        evenly_seen = first**2 / np.maximum(second, 1)
        best = np.maximum(best, np.minimum(seen, evenly_seen) / np.maximum(total, 1))
    return best


def _box_sums(image: Pixels, boxes: Pixels) -> Pixels:
    # The running sums may overflow, and their differences are still right.
    sums, (left, top, right, bottom) = cv2.integral(image).view(np.uint32), boxes.T
    found: Pixels = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return found


def _inks(
    glyphs: Glyphs, layer: Pixels, size: tuple[int, int], part: Sequence[int]
) -> Iterator[Pixels]:
    """Draw a layer's letters alone: their insides, and then their outlines. Either may show."""
    runs = glyphs.painting.runs
    if (filled := layer & glyphs.of_runs([run.is_filled for run in runs])).any():
        yield glyphs.ink_of(filled, size, part)
    if (outlined := layer & glyphs.of_runs([run.stroke is not None for run in runs])).any():
        yield glyphs.ink_of(outlined, size, part, outlines=True)


def _layers(glyphs: Glyphs, chosen: Pixels, later: Pixels, earlier: Pixels) -> Iterator[Pixels]:
    """Part the letters so that no pair that overlaps, as a label does what it hides, is together.

    An ordinary page is one layer. A pattern repeats its letters anywhere, so they are apart.
    """
    is_in_pattern = glyphs.of_runs([run.is_in_pattern for run in glyphs.painting.runs])
    numbers, firsts = np.unique(later, return_index=True)
    overlaps = list(zip(numbers.tolist(), np.split(earlier, firsts)[1:], strict=True))
    for group in (chosen & ~is_in_pattern, chosen & is_in_pattern):
        levels = np.where(group, 0, -1)
        for number, others in overlaps:
            if group[number]:
                taken = set(levels[others].tolist())
                levels[number] = next((n for n in range(MOST_LAYERS) if n not in taken), -1)
        yield from (levels == level for level in range(levels.max() + 1))


def _overlaps(glyphs: Glyphs, numbers: Pixels) -> tuple[Pixels, Pixels]:
    """Return the later and the earlier letter of each pair that overlaps, in order of the later.

    Letters of one run need no telling apart: where one shows, so does the other.
    """
    left, top, right, bottom = np.ascontiguousarray(glyphs.boxes[numbers].T)
    areas, runs = (right - left) * (bottom - top), glyphs.runs[numbers]
    pairs = [np.empty((2, 0), int)]
    for start in range(0, len(numbers), BATCH):
        own = slice(start, start + BATCH)
        is_near = (runs < runs[own][-1]) & (top < bottom[own].max()) & (bottom > top[own].min())
        near = np.flatnonzero(is_near & (left < right[own].max()) & (right > left[own].min()))
        shared = _shared(left, right, own, near) * _shared(top, bottom, own, near)
        is_pair = shared > MOST_OVERLAP * np.minimum(areas[own, None], areas[near])
        rows, columns = np.nonzero(is_pair & (runs[near] < runs[own, None]))
        pairs.append(np.array([rows + start, near[columns]]))
    later, earlier = numbers[np.hstack(pairs)]
    return later, earlier


def _are_twins(glyphs: Glyphs, later: Pixels, earlier: Pixels) -> Pixels:
    origins, sizes, texts = glyphs.origins, glyphs.sizes, np.array(glyphs.texts)
    apart = np.abs(origins[later] - origins[earlier]) + np.abs(sizes[later] - sizes[earlier])
    are_twins: Pixels = (texts[later] == texts[earlier]) & (apart < TWIN_REACH * sizes[later])
    return are_twins


def _repeats(
    glyphs: Glyphs, shows: Pixels, is_hidden: Pixels, later: Pixels, earlier: Pixels
) -> Pixels:
    """Of twins that show, one is read: the later, unless it stands among more hidden letters."""
    company = _means_around(is_hidden, glyphs.runs, COMPANY)
    repeats = np.zeros_like(shows)
    losers = np.where(company[later] <= company[earlier], earlier, later)
    repeats[losers[shows[later] & shows[earlier]]] = True
    return repeats


def _shared(starts: Floats, ends: Floats, some: slice, others: Pixels) -> Floats:
    """Return the length that each of `some` spans has in common with each of the `others`."""
    lengths: Floats = np.minimum(ends[some, None], ends[others])
    lengths -= np.maximum(starts[some, None], starts[others])
    return lengths.clip(0)
