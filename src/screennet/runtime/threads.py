"""Sharing the processor's cores among threads. The work is mostly in libraries, off the GIL."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import Generic, TypeVar

import cv2
from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# How long a thread that is back from a library waits for the GIL. Python's own 5 ms idles a core.
SWITCH_SECONDS = 0.0002


class _Cores:
    """Counts the cores that have no thread. A thread that wakes takes one even if none is idle."""

    def __init__(self, count: int | None, pools: ThreadpoolController | None = None) -> None:
        self.idle = (count or cv2.getNumberOfCPUs()) - 1
        self.pools = pools
        self.lock = threading.Lock()

    def take(self) -> bool:
        with self.lock:
            self.idle -= (is_idle := self.idle > 0)
            return is_idle

    def add(self, count: int) -> None:
        with self.lock:
            self.idle += count

    def give_up_if_crowded(self) -> bool:
        with self.lock:
            self.idle += (is_crowded := self.idle < 0)
            return is_crowded


class _Limits:
    """Most limits hold for the whole process. Calls can overlap, so the last to end lifts them."""

    def __init__(self) -> None:
        self._lock, self._undo = threading.Lock(), ExitStack()
        self._opencv_limits: list[int] = []
        """The host program's, and then one for each call in progress."""

    @contextmanager
    def held(self, pools: ThreadpoolController, opencv_limit: int | None) -> Iterator[None]:
        # OpenMP's limit is each thread's own. Leaving it also lets another thread set OpenBLAS's,
        # which threadpoolctl allows to one at a time, so that must happen within the lock.
        own = ExitStack()
        with self._lock:
            own.enter_context(pools.select(user_api="openmp").limit(limits=1))
            if not self._opencv_limits:
                self._impose(pools)
            self._opencv_limits.append(limit := opencv_limit or self._opencv_limits[0])
            cv2.setNumThreads(min(self._opencv_limits))
        try:
            yield
        finally:
            with self._lock, own:
                del self._opencv_limits[self._opencv_limits.index(limit, 1)]
                cv2.setNumThreads(min(self._opencv_limits))
                if len(self._opencv_limits) == 1:
                    self._undo.close()

    def _impose(self, pools: ThreadpoolController) -> None:
        self._opencv_limits.append(cv2.getNumThreads())
        self._undo.callback(self._opencv_limits.clear)
        self._undo.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_SECONDS)
        self._undo.callback(pools.select(user_api="blas").limit(limits=1).restore_original_limits)


_LIMITS = _Limits()
_ALL = _Cores(None)
_cores: ContextVar[_Cores] = ContextVar("cores", default=_ALL)
_halts: ContextVar[tuple[threading.Event, ...]] = ContextVar("halts", default=())


@contextmanager
def using_cores(count: int | None = None, *, opencv_too: bool = True) -> Iterator[None]:
    """Let `in_parallel` use so many cores, or all. Without `opencv_too`, only it uses several.

    BLAS and OpenMP get one thread. Theirs spin, which costs 10x when a core is busy.
    """
    import faiss  # noqa: F401  # only a library that is loaded can be limited

    pools = ThreadpoolController()
    token = _cores.set(_Cores(count, pools))
    try:
        with _LIMITS.held(pools, count if opencv_too else 1):
            yield
    finally:
        _cores.reset(token)


def raise_if_halted() -> None:
    """Stop a long wait, if an error or an interrupt has stopped a map that it is part of."""
    if any(halt.is_set() for halt in _halts.get()):
        raise CancelledError


def in_parallel(
    work: Callable[[_Item], _Result], items: Iterable[_Item], *, most: int | None = None
) -> list[_Result]:
    """Map in this thread and, as cores fall idle, in up to `most` threads in all.

    Calls nest, so documents, pages and copies share the cores, whichever there are many of. An item
    is drawn only when a thread is free for it. An error stops the map and those within it.
    """
    return _Map(work, items, most).run()


class _Map(Generic[_Item, _Result]):
    def __init__(
        self, work: Callable[[_Item], _Result], items: Iterable[_Item], most: int | None
    ) -> None:
        self._work, self._items, self._most = work, iter(items), most
        self._cores, self._halt = _cores.get(), threading.Event()
        self._drawing, self._drawn, self._at_work = threading.Lock(), 0, 1
        self._helpers: list[threading.Thread] = []
        self._results: dict[int, _Result] = {}
        self._errors: dict[int, BaseException] = {}

    def run(self) -> list[_Result]:
        token = _halts.set((*_halts.get(), self._halt))
        try:
            while self._step():
                pass
            self._wait()
        except BaseException:  # an interrupt
            self._halt.set()
            self._wait()
            raise
        finally:
            _halts.reset(token)
        if self._errors:
            errors = [self._errors.pop(number) for number in sorted(self._errors)]
            raise min(errors, key=_rank)
        return [self._results[number] for number in range(len(self._results))]

    def _step(self) -> bool:
        """Do one item, or return False."""
        number = 0
        try:
            with self._drawing:
                number, self._drawn = self._drawn, self._drawn + 1
                raise_if_halted()
                try:
                    item = next(self._items)
                except StopIteration:
                    return False
                if self._at_work != self._most and self._cores.take():
                    self._at_work += 1
                    helper = threading.Thread(target=copy_context().run, args=[self._help])
                    helper.start()
                    self._helpers.append(helper)
            self._results[number] = self._work(item)
        except BaseException as error:
            self._errors[number] = error
            self._halt.set()
            return False
        return True

    def _help(self) -> None:
        if pools := self._cores.pools:  # OpenMP's limit is each thread's own
            pools.limit(limits=1, user_api="openmp")
        while self._step():
            if self._cores.give_up_if_crowded():
                break
        else:
            self._cores.add(1)
        with self._drawing:
            self._at_work -= 1

    def _wait(self) -> None:
        if not self._helpers:
            return
        self._cores.add(1)
        try:
            for helper in self._helpers:
                helper.join()
        finally:
            self._cores.add(-1)


def _rank(error: BaseException) -> int:
    """An interrupt outranks an error, and both outrank the halts that they caused."""
    return 2 if isinstance(error, CancelledError) else int(isinstance(error, Exception))
