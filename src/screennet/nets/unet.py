"""The U-Net that the encoder and the decoders are built on."""

from collections.abc import Sequence

import keras
from keras import layers


def unet(
    side: int, channels: int, widths: Sequence[int], outputs: int, *, context: int, name: str
) -> keras.Model:
    """Build a U-Net with one level for each width, whose output starts at zero.

    `context` dilated convolutions at the lowest level widen what each output can see.
    """

    def convolution(width: int, label: str, **options: int) -> layers.Layer:
        return layers.Conv2D(
            width,
            3,
            padding="same",
            activation="relu",
            kernel_initializer="he_normal",
            name=f"{name}_{label}",
            **options,
        )

    source = keras.Input((side, side, channels))
    x = convolution(widths[0], "in")(source)
    skips = []
    for level, width in enumerate(widths[1:]):
        skips.append(x)
        x = convolution(width, f"down{level}", strides=2)(x)
    for step in range(context):
        x = x + 0.5 * convolution(widths[-1], f"context{step}", dilation_rate=2**step)(x)
    for level, skip in reversed(list(enumerate(skips))):
        up = layers.Conv2DTranspose(widths[level], 2, strides=2, name=f"{name}_up{level}")(x)
        x = convolution(widths[level], f"merge{level}")(up + skip)
    head = layers.Conv2D(outputs, 3, padding="same", kernel_initializer="zeros", name=f"{name}_out")
    return keras.Model(source, head(x), name=name)
