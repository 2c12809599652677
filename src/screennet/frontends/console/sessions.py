"""Who is signed in. Sessions live in this process, so signing out or a restart ends them."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from screennet.runtime.digests import digest

IDLE_SECONDS = 3600
LIFE_SECONDS = 12 * 3600
MOST_SESSIONS_EACH = 50
LINK_SECONDS = 15 * 60


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


@dataclass
class Session:
    name: str
    authorization: str = field(repr=False)
    """What the service is shown for each request. It never goes back to the browser."""
    form_token: str = field(repr=False)
    """Every form carries it, and no other site can learn it."""
    started_at: float
    used_at: float


class Sessions:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        """The clock must go on while a laptop sleeps, which `time.monotonic` does not."""
        self._clock = clock
        self._by_hash: dict[str, Session] = {}

    def start(self, name: str, authorization: str) -> str:
        """Return the new session's cookie."""
        own = [hashed for hashed, session in self._by_hash.items() if session.name == name]
        if len(own) >= MOST_SESSIONS_EACH:
            del self._by_hash[min(own, key=lambda hashed: self._by_hash[hashed].used_at)]
        cookie, now = new_secret(), self._clock()
        self._by_hash[_hashed(cookie)] = Session(name, authorization, new_secret(), now, now)
        return cookie

    def find(self, cookie: str) -> Session | None:
        if not (session := self._by_hash.get(_hashed(cookie))):
            return None
        now = self._clock()
        if now - session.used_at > IDLE_SECONDS or now - session.started_at > LIFE_SECONDS:
            self.end(cookie)
            return None
        session.used_at = now
        return session

    def end(self, cookie: str) -> None:
        self._by_hash.pop(_hashed(cookie), None)


class OneTimeLinks:
    """Signs in whoever reads the terminal in which `screennet console` runs."""

    def __init__(
        self,
        authorization: str,
        announce: Callable[[str], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`announce` is given the secret of each new link."""
        self._authorization, self._announce, self._clock = authorization, announce, clock
        self._secret, self._expires_at = "", 0.0

    def offer(self) -> None:
        """Announce a link, unless the last one is still good."""
        if self._clock() >= self._expires_at:
            self._secret, self._expires_at = new_secret(), self._clock() + LINK_SECONDS
            self._announce(self._secret)

    def redeem(self, secret: str) -> str | None:
        """Return what authorizes the link's user, the first time only."""
        if self._clock() >= self._expires_at or not is_same(secret, self._secret):
            return None
        self._expires_at = 0
        return self._authorization


def _hashed(cookie: str) -> str:
    """So that the time of a look-up tells nothing of a cookie."""
    return digest(cookie.encode(errors="replace"))
