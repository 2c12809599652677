"""Helping TensorFlow to find the CUDA libraries of the `gpu` extra."""

import ctypes
from contextlib import suppress
from importlib import metadata


def load_cusolver() -> None:
    """Load cuSOLVER if pip installed it. Call this before TensorFlow looks for devices.

    TensorFlow 2.21 searches the folder of each of NVIDIA's wheels except this one. It uses no GPU
    unless it finds them all, and it does find a library that is already loaded.
    """
    with suppress(metadata.PackageNotFoundError):
        wheel = metadata.distribution("nvidia-cusolver-cu12")
        ctypes.CDLL(str(wheel.locate_file("nvidia/cusolver/lib/libcusolver.so.11")))
