"""Whether a leak has finer detail of a page than a small figure of that page could hold."""

import cv2
import numpy as np

from screennet.arrays import Floats, Pixels
from screennet.mark.canvas import as_grey
from screennet.trace.rectify import Leak, Warp

# In cycles for each of the figure's pixels. It holds nothing above 0.5.
BAND = 0.62, 0.85
# In cycles for each canvas pixel. Above this, a reference is mostly its JPEG's noise.
FINEST = 0.4


def finer_detail(leak: Leak, warp: Warp, page: Pixels, cells: Pixels, figure_scale: float) -> float:
    """Return the correlation of a leak and a canvas image, in detail too fine for the figure.

    The figure has `figure_scale` pixels for each of the canvas's.
    """
    low, high = (cycles * figure_scale for cycles in BAND)
    if low > FINEST:
        return 0
    size = page.shape[1], page.shape[0]
    seen, in_view = leak.rectify(warp, size, colour=False)
    window = cv2.resize(cells.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) & in_view
    window = cv2.blur(
        cv2.erode(window, np.ones((25, 25)), borderValue=0).astype(np.float32), (25, 25)
    )
    across, down = np.fft.rfftfreq(size[0]), np.abs(np.fft.fftfreq(size[1]))[:, None]
    in_band = (np.maximum(across, down) > low) & (np.hypot(across, down) < high)

    def band_of(image: Pixels) -> Floats:
        grey = as_grey(image).astype(np.float32)
        spectrum = np.fft.rfft2((grey - cv2.blur(grey, (25, 25))) * window)[in_band]
        # Evened out, because a small figure can still alias the one strong frequency of its lines.
        return np.asarray(spectrum / np.sqrt(np.abs(spectrum) + 1e-9))

    a, b = band_of(seen), band_of(page)
    return float(np.vdot(a, b).real / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))
