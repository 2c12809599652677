"""Pillow's settings for reading documents."""

import warnings

from PIL import Image


def configure_pillow() -> None:
    """These hold for the whole process, so a program that only imports ScreenNet is spared them."""
    # `check_size` is our limit. Pillow's own would refuse a 200-megapixel map.
    Image.MAX_IMAGE_PIXELS = None
    # These warnings are about metadata. Lost pixels or pages raise errors.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")
