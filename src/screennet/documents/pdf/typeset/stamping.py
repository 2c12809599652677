"""Painting a stamp on top of a page's content, with no need of a font or any other resource."""

import zlib

import numpy as np

from screennet.documents.pdf.painting import Matrix
from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.offsets import number
from screennet.documents.stamp import Stamp

_STAMPED = b"""q
%b
Q
/Artifact BMC q %b g %b cm
BI /IM true /W %d /H %d /BPC 1 /F [/AHx /Fl] /L %d ID %b
EI Q EMC"""


def stamped(content: bytes, stamp: Stamp, from_pixels: Matrix) -> bytes:
    """`from_pixels` leads from the upright page's pixels to the content's own coordinates."""
    (left, top, right, bottom), (height, width) = stamp.box, stamp.coverage.shape
    matrix = geometry.then((right - left, 0, 0, top - bottom, left, bottom), from_pixels)
    # In hexadecimal, no viewer can mistake a part of it for the image's end.
    data = zlib.compress(np.packbits(stamp.coverage < 128, axis=1).tobytes()).hex().encode() + b">"
    place = b" ".join(number(term) for term in matrix)
    return _STAMPED % (content, number(stamp.grey / 255), place, width, height, len(data), data)
