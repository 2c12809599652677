"""How many threads the numerical libraries may use."""

from contextlib import AbstractContextManager

import faiss  # noqa: F401 - only libraries that are loaded already can be limited
from threadpoolctl import threadpool_limits


def small_matrices() -> AbstractContextManager[object]:
    """Keep BLAS and OpenMP to one thread. Theirs spin, which costs 10x when a core is busy."""
    limit: AbstractContextManager[object] = threadpool_limits(1)
    return limit
