"""Names for the arrays that pass between steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
"""An 8-bit image: (height, width) when grey, (height, width, 3) when RGB.

OpenCV's stubs give no element type to what they return, so these aliases cannot either.
"""

Floats = NDArray[Any]
"""Floating-point values. Images keep the scale of `Pixels`, 0 to 255."""

Bits = NDArray[np.uint8]
"""Zeros and ones."""
