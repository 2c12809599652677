"""Who may call, and what each may do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from screennet.errors import UsageError
from screennet.runtime.digests import digest
from screennet.service.refusals import Reason, RefusalError
from screennet.settings import Settings

MARK, TRACE = "Mark", "Trace"
VARIABLES = {MARK: "SCREENNET_API_TOKENS", TRACE: "SCREENNET_API_TRACE_TOKENS"}
# Nothing slows down guessing, so a secret that other machines can try must be long.
LEAST_PUBLIC_SECRET = 16

# A secret is ASCII, as headers are. It has no space or semicolon, so that two tokens with one of
# those between them are refused, and not read as one token with a long secret.
_TOKEN = re.compile(r"(\w[\w.@ -]{0,99}?)\s*:\s*([!#-&(-:<-~]+)")


@dataclass(frozen=True)
class Caller:
    name: str
    methods: frozenset[str]

    def check(self, method: str) -> None:
        if method not in self.methods:
            message = f"this token has no right to {method.lower()}; {VARIABLES[method]} grants it"
            raise RefusalError(Reason.FORBIDDEN, message)


class Callers:
    def __init__(self, settings: Settings, *, is_public: bool) -> None:
        # By hash, so that the time of a look-up tells nothing of a secret.
        self._by_hash: dict[str, Caller] = {}
        for method, tokens in ((MARK, settings.api_tokens), (TRACE, settings.api_trace_tokens)):
            for name, secret in _parse(tokens.get_secret_value() if tokens else "", method):
                if is_public and len(secret) < LEAST_PUBLIC_SECRET:
                    raise UsageError(
                        f"{name}'s secret needs {LEAST_PUBLIC_SECRET} characters, unless the "
                        "service is on loopback; `openssl rand -hex 32` makes one"
                    )
                hashed = digest(secret.encode())
                known = self._by_hash.get(hashed, Caller(name, frozenset()))
                if known.name != name:
                    raise UsageError(f"{known.name} and {name} have the same secret; change one")
                self._by_hash[hashed] = Caller(name, known.methods | {method})
        if not self._by_hash:
            raise UsageError(
                f"there is no token: set {VARIABLES[MARK]}=name:secret, and {VARIABLES[TRACE]} "
                "for callers who may trace"
            )

    def any_may(self, method: str) -> bool:
        return any(method in caller.methods for caller in self._by_hash.values())

    def identify(self, authorization: str) -> Caller:
        scheme, _, secret = authorization.strip().partition(" ")
        if scheme.lower() != "bearer":
            message = "send `authorization: Bearer SECRET` in the call's metadata or headers"
            raise RefusalError(Reason.UNKNOWN_CALLER, message)
        if caller := self._by_hash.get(digest(secret.strip().encode())):
            return caller
        message = "the token is not known; ask the service's operator for one"
        raise RefusalError(Reason.UNKNOWN_CALLER, message)


def _parse(tokens: str, method: str) -> Iterator[tuple[str, str]]:
    entries = filter(None, map(str.strip, re.split("[,\n]", tokens)))
    for number, entry in enumerate(entries, 1):
        if not (found := _TOKEN.fullmatch(entry)):  # to quote it could give a secret away
            raise UsageError(
                f"{VARIABLES[method]}: token {number} is not name:secret. A name has letters, "
                "digits and ._@-, and a secret is ASCII with no space, comma, semicolon or quote"
            )
        yield found[1], found[2]
