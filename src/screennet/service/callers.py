"""Who may call, and what each may do."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from grpc import StatusCode

from screennet.errors import UsageError
from screennet.runtime.digests import digest
from screennet.service.refusals import RefusalError
from screennet.settings import Settings

MARK, TRACE = "Mark", "Trace"
VARIABLES = {MARK: "SCREENNET_API_TOKENS", TRACE: "SCREENNET_API_TRACE_TOKENS"}
# Nothing slows down guessing, so a secret that other machines can try must be long.
LEAST_PUBLIC_SECRET = 16

# gRPC's metadata is ASCII. With no space or semicolon in a secret, two tokens cannot pass for one.
_TOKEN = re.compile(r"(\w[\w.@ -]{0,99}?)\s*:\s*([!#-&(-:<-~]+)")


@dataclass(frozen=True)
class Caller:
    name: str
    methods: frozenset[str]

    def check(self, method: str) -> None:
        if method not in self.methods:
            message = f"this token has no right to {method.lower()}; {VARIABLES[method]} grants it"
            raise RefusalError(StatusCode.PERMISSION_DENIED, message)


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
                    raise UsageError(f"{known.name} and {name} have the same secret")
                self._by_hash[hashed] = Caller(name, known.methods | {method})
        if not self._by_hash:
            raise UsageError(
                f"there is no token: set {VARIABLES[MARK]}=name:secret, and {VARIABLES[TRACE]} "
                "for callers who may trace"
            )

    def any_may(self, method: str) -> bool:
        return any(method in caller.methods for caller in self._by_hash.values())

    def identify(self, metadata: Iterable[tuple[str, str]]) -> Caller:
        scheme, _, secret = dict(metadata).get("authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":
            message = "send the metadata `authorization: Bearer SECRET`"
            raise RefusalError(StatusCode.UNAUTHENTICATED, message)
        if caller := self._by_hash.get(digest(secret.strip().encode())):
            return caller
        raise RefusalError(StatusCode.UNAUTHENTICATED, "the token is not known")


def _parse(tokens: str, method: str) -> Iterator[tuple[str, str]]:
    entries = filter(None, map(str.strip, re.split("[,\n]", tokens)))
    for number, entry in enumerate(entries, 1):
        if not (found := _TOKEN.fullmatch(entry)):  # to quote it could give a secret away
            raise UsageError(
                f"{VARIABLES[method]}: token {number} is not name:secret. A name has letters, "
                "digits and ._@-, and a secret is ASCII with no space, comma, semicolon or quote"
            )
        yield found[1], found[2]
