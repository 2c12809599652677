"""The Keras 3 networks. They use `keras.ops` alone, so they run on TensorFlow and on JAX."""

from screennet.learning.nets.cuda import load_cusolver

load_cusolver()
