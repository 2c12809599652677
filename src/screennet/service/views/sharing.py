"""Sharing work among the many requests that a viewer sends at once."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from cachetools import TTLCache

from screennet.service.refusals import Reason, RefusalError, refusal_of

# For this long, those who ask for what has just failed are told so, and it is not tried again.
FAILURE_SECONDS = 2
MOST_FAILURES = 1000

_Value = TypeVar("_Value")


class Memo(Generic[_Value]):
    """A cache in which a missing value is made once, however many ask for it meanwhile.

    A value is dropped after `seconds`, or sooner if it is the least recently used and their sizes
    come to over `most`. One that is larger than that is kept, but alone.
    """

    def __init__(
        self, most: int, seconds: float, size_of: Callable[[_Value], int] = lambda _: 1
    ) -> None:
        self._values: TTLCache[Hashable, _Value] = TTLCache(
            most, seconds, getsizeof=lambda value: min(size_of(value), most)
        )
        self._failures: TTLCache[Hashable, RefusalError] = TTLCache(MOST_FAILURES, FAILURE_SECONDS)
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    @property
    def size(self) -> float:
        return self._values.currsize

    def peek(self, key: Hashable) -> _Value | None:
        return self._values.get(key)

    def put(self, key: Hashable, value: _Value) -> None:
        self._values[key] = value
        # The cache itself drops what is old only when it is next used.
        asyncio.get_running_loop().call_later(self._values.ttl + 1, self._values.expire)

    async def get(self, key: Hashable, make: Callable[[], Awaitable[_Value]]) -> _Value:
        """Every error comes out as a `RefusalError`. If one is cancelled, the next tries."""
        with suppress(KeyError):
            return self._values[key]
        async with self._locks.setdefault(key, asyncio.Lock()):
            with suppress(KeyError):
                return self._values[key]
            if not (failure := self._failures.get(key)):
                try:
                    self.put(key, value := await make())
                    return value
                except Exception as error:
                    failure = refusal_of(error)
                if failure.reason is not Reason.CANCELLED:
                    self._failures[key] = RefusalError(failure.reason, failure.message)
                raise failure
            raise RefusalError(failure.reason, failure.message)


class Turns:
    """Lets `in_all` tasks run at once, but only `each` for one view, so that none can hog them."""

    def __init__(self, in_all: int, each: int) -> None:
        self._all, self._each = asyncio.Semaphore(in_all), each
        self._own: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def taken(self, view: Hashable) -> AsyncIterator[None]:
        async with self._own.setdefault(view, asyncio.Semaphore(self._each)), self._all:
            yield
