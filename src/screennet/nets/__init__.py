"""The Keras 3 networks. They use `keras.ops` alone, so they run on TensorFlow and on JAX."""

from screennet.nets.cuda import load_cusolver

load_cusolver()
