"""The U-Net that the compact networks are built on."""

from collections.abc import Sequence

import keras
from keras import layers


def unet(
    side: int, channels: int, widths: Sequence[int], outputs: int, *, context: int, name: str
) -> keras.Model:
    """Build a U-Net with one level for each width, whose output starts at zero.

    `context` dilated convolutions at the lowest level widen what each output can see.
    """
    source = keras.Input((side, side, channels))
    x = convolution(widths[0], f"{name}_in")(source)
    skips = []
    for level, width in enumerate(widths[1:]):
        skips.append(x)
        x = convolution(width, f"{name}_down{level}", strides=2)(x)
    for step in range(context):
        x = x + 0.5 * convolution(widths[-1], f"{name}_context{step}", dilation_rate=2**step)(x)
    for level, skip in reversed(list(enumerate(skips))):
        up = layers.Conv2DTranspose(widths[level], 2, strides=2, name=f"{name}_up{level}")(x)
        x = convolution(widths[level], f"{name}_merge{level}")(up + skip)
    head = layers.Conv2D(outputs, 3, padding="same", kernel_initializer="zeros", name=f"{name}_out")
    return keras.Model(source, head(x), name=name)


def convolution(width: int, name: str, size: int = 3, **options: int) -> layers.Layer:
    return layers.Conv2D(
        width,
        size,
        padding="same",
        activation="relu",
        kernel_initializer="he_normal",
        name=name,
        **options,
    )
