"""One frame of an image file: from its stored form to what a reader sees, and back."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageCms

from screennet.arrays import Pixels
from screennet.errors import DocumentError

_T = Image.Transpose
_UPRIGHT = {
    2: _T.FLIP_LEFT_RIGHT,
    3: _T.ROTATE_180,
    4: _T.FLIP_TOP_BOTTOM,
    5: _T.TRANSPOSE,
    6: _T.ROTATE_270,
    7: _T.TRANSVERSE,
    8: _T.ROTATE_90,
}
_INVERSE = {6: 8, 8: 6}

# With less opaque paper than this, the content is in the alpha channel, which carries no mark.
LEAST_OPAQUE_SHARE = 0.5


class Frame:
    def __init__(self, image: Image.Image) -> None:
        stored_size = image.size
        is_deep = any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
        image.load()  # this turns a TIFF upright and drops its orientation tag
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        self.orientation: int = orientation if orientation in _UPRIGHT else 1
        self.profile: bytes | None = image.info.get("icc_profile")
        self.dpi = _dpi(image, turned=image.size != stored_size)
        self.losses: list[str] = []
        self._alpha: Image.Image | None = None
        self._is_deep_grey = image.mode.startswith("I;16")
        if self.orientation != 1:
            image = image.transpose(_UPRIGHT[self.orientation])
        self.pixels = self._seen(image)
        if is_deep:
            self.losses.append("16 bits a channel, but its copies keep only the top 8")

    def with_pixels(self, marked: Pixels) -> Image.Image:
        """Return the frame in its stored form, showing `marked`."""
        if self._is_deep_grey:  # the source's low bits must go: they can repeat the unmarked page
            marked = marked.astype(np.uint16) * 257
        image = Image.fromarray(marked)
        if self._alpha:
            image = self._unflatten(marked, self._alpha)
        if self.orientation != 1:
            image = image.transpose(_UPRIGHT[_INVERSE.get(self.orientation, self.orientation)])
        return image

    def _seen(self, image: Image.Image) -> Pixels:
        if self._is_deep_grey:
            return np.asarray(np.asarray(image) >> 8, np.uint8)
        if image.mode in ("I", "F", "LAB"):
            raise DocumentError(f"unsupported pixel format {image.mode}: save it as RGB or grey")
        if image.mode == "CMYK":
            return np.asarray(self._from_cmyk(image))
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        if not image.has_transparency_data:
            return np.asarray(image if image.mode == mode else image.convert(mode))
        image = image.convert(f"{mode}A")
        alpha = image.getchannel("A")
        if alpha.histogram()[255] >= LEAST_OPAQUE_SHARE * alpha.width * alpha.height:
            self._alpha = alpha
        else:
            self.losses.append("mostly transparent, so its copies have white paper for the mark")
        paper = Image.new(mode, image.size, "white")
        paper.paste(image, mask=alpha)
        return np.asarray(paper)

    def _from_cmyk(self, image: Image.Image) -> Image.Image:
        self.losses.append("CMYK, but its copies are RGB")
        profile, self.profile = self.profile, None
        if not profile:
            return image.convert("RGB")
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), srgb, "CMYK", "RGB").apply(image)

    @staticmethod
    def _unflatten(marked: Pixels, alpha: Image.Image) -> Image.Image:
        """Undo the white backing. What was fully transparent stays white, so it hides nothing."""
        cover = np.maximum(np.atleast_3d(np.asarray(alpha)), 1).astype(np.float32) / 255
        colour = 255 - (255 - np.atleast_3d(marked)) / cover
        colour[np.asarray(alpha) == 0] = 255
        layers = np.dstack([np.rint(colour).clip(0, 255).astype(np.uint8), np.asarray(alpha)])
        return Image.fromarray(layers)


def _dpi(image: Image.Image, *, turned: bool) -> tuple[float, float] | None:
    x, y = (float(value) for value in image.info.get("dpi", (0, 0)))
    if not (x > 1 and y > 1):  # Pillow gives a TIFF without a resolution 1 dpi
        return None
    return (y, x) if turned else (x, y)
