"""The encoder and its two decoders, which are trained and stored together."""

import math
from collections.abc import Sequence

import keras

from screennet.learning.nets.decoder import Decoder
from screennet.learning.nets.encoder import Encoder
from screennet.learning.nets.filters import Tensor
from screennet.learning.nets.message import MessagePlane
from screennet.learning.nets.paper import PaperDecoder, PaperEncoder
from screennet.learning.nets.rereading import reread

# In levels, which is 44 dB.
FIRST_DEPTH = 1.6


class Networks(keras.Layer):
    def __init__(
        self,
        architecture: str,
        bits: int,
        encoder_widths: Sequence[int],
        decoder_widths: Sequence[int],
    ) -> None:
        super().__init__(name="networks", dtype="float32")
        self.encoder: keras.Layer
        self.decoder: keras.Layer
        self.blind_decoder: keras.Layer
        if architecture == "paper":
            self.encoder = PaperEncoder(bits, encoder_widths)
            self.decoder = PaperDecoder(bits, decoder_widths, informed=True)
            self.blind_decoder = PaperDecoder(bits, decoder_widths, informed=False)
        else:
            message = MessagePlane(bits)
            self.encoder = Encoder(message, encoder_widths)
            self.decoder = Decoder(message, decoder_widths, informed=True)
            self.blind_decoder = Decoder(message, decoder_widths, informed=False)
        # The mark's RMS in training, where the losses on the image and on the bits settle it.
        start = keras.initializers.Constant(math.log(FIRST_DEPTH))
        self.log_depth = self.add_weight((), start, name="log_depth")
        self.built = True

    def read_blind(self, tiles: Tensor) -> Tensor:
        """Return a release's blind logits. Training does without the second look."""
        if isinstance(self.blind_decoder, Decoder):
            return reread(self.blind_decoder.message, self.blind_decoder.evidence(tiles))
        return self.blind_decoder(tiles)
