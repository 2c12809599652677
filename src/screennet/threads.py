"""How many threads the numerical libraries may use."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

import cv2
import faiss
from threadpoolctl import threadpool_limits

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def small_matrices() -> AbstractContextManager[object]:
    """Keep BLAS and OpenMP to one thread. Theirs spin, which costs 10x when a core is busy."""
    limit: AbstractContextManager[object] = threadpool_limits(1)
    return limit


def on_every_core(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Map in threads, as many as OpenCV may use. It pays for work that is mostly in libraries."""
    if cv2.getNumThreads() < 2:
        return list(map(work, items))
    # OpenMP's limit is each thread's own.
    with ThreadPoolExecutor(cv2.getNumThreads(), "", faiss.omp_set_num_threads, (1,)) as pool:
        return list(pool.map(work, items))
