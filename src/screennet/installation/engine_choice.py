"""Which engine runs each release."""

import threading
import time
from typing import TYPE_CHECKING

from screennet.engines import Engine
from screennet.engines.endpoint import Endpoint
from screennet.engines.release import Release
from screennet.errors import ServiceError
from screennet.installation.later_decoders import LaterDecoders
from screennet.installation.ledger import Ledger
from screennet.installation.private_store import PrivateStore

if TYPE_CHECKING:
    from screennet.engines.client import Client

POLL_SECONDS = 1
EMBEDDED_KEPT = 4


class Engines:
    """The model server, if there is one, runs the releases it holds. Older ones run embedded."""

    def __init__(self, ledger: Ledger, store: PrivateStore, endpoint: Endpoint | None) -> None:
        self.later_decoders = LaterDecoders(ledger, store)
        self._ledger, self._store = ledger, store
        self._endpoint = endpoint
        self._client: Client | None = None
        self._chosen: dict[str, Engine] = {}
        self._on_server: set[str] = set()
        self._choosing = threading.Lock()

    def __getitem__(self, release_id: str) -> Engine:
        with self._choosing:
            if release_id not in self._chosen:
                from screennet.engines.embedded import EmbeddedEngine

                release = Release.load(self._store, release_id)
                self._chosen[release_id] = self._served(release) or EmbeddedEngine(release)
            return self._chosen[release_id]

    def pin(self, release_id: str, patience: float) -> None:
        """Insist that the server holds this release, since new copies are most of the load.

        It gets `patience` seconds to load it.
        """
        if self._endpoint:
            release, deadline = Release.load(self._store, release_id), time.monotonic() + patience
            while not (engine := self._served(release)) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
            if engine is None:
                raise ServiceError(
                    f"the model server {self._endpoint.address} does not hold release "
                    f"{release_id[:12]}; `screennet release sync` puts promoted releases there"
                )
            self._chosen[release_id] = engine

    def refresh(self) -> None:
        """Ask the server again which releases it holds, and unload all but a few of the others."""
        self.later_decoders = LaterDecoders(self._ledger, self._store)
        with self._choosing:
            embedded = [pair for pair in self._chosen.items() if pair[0] not in self._on_server]
            self._chosen, self._on_server = dict(embedded[-EMBEDDED_KEPT:]), set()

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _served(self, release: Release) -> Engine | None:
        if not self._endpoint:
            return None
        from screennet.engines.client import Client
        from screennet.engines.remote import RemoteEngine

        self._client = self._client or Client(self._endpoint)
        if engine := RemoteEngine.find(self._client, release):
            self._on_server.add(release.id)
        return engine
