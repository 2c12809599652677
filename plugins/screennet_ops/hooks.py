"""The hook for TensorFlow Serving."""

from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook

from screennet.engines.endpoint import DEFAULT_PORT, Endpoint
from screennet.errors import ScreenNetError, UsageError

if TYPE_CHECKING:
    from screennet.engines.client import Client

EXTRAS = ("model", "tls", "ca", "cert", "key", "timeout")
# Someone is waiting at the Test button, so a server that is down is not waited for.
TEST_SECONDS = 10


class TensorFlowServingHook(BaseHook):
    """Reaches a model server over gRPC. docs/deployment.md lists the connection's extras."""

    conn_name_attr = "conn_id"
    default_conn_name = "screennet_serving"
    conn_type = "tensorflow_serving"
    hook_name = "TensorFlow Serving"

    def __init__(self, conn_id: str = default_conn_name, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.conn_id = conn_id

    def endpoint(self) -> Endpoint:
        from pydantic import TypeAdapter, ValidationError

        connection = self.get_connection(self.conn_id)
        extras = {k: v for k, v in connection.extra_dejson.items() if v not in (None, "")}
        if unknown := extras.keys() - set(EXTRAS):
            raise UsageError(
                f"the connection {self.conn_id} has the extra {min(unknown)!r}; "
                f"it takes {', '.join(EXTRAS)}"
            )
        address = f"{connection.host or ''}:{connection.port or DEFAULT_PORT}"
        try:  # a connection given as a URI has only text in its extras
            return TypeAdapter(Endpoint).validate_python({"address": address, **extras})
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{first['loc'][0]}: {first['msg']}"
            raise UsageError(f"the connection {self.conn_id}, {problem}") from None

    def get_conn(self) -> "Client":
        from screennet.engines.client import Client

        return Client(self.endpoint())

    def test_connection(self) -> tuple[bool, str]:
        """Send a tile through the latest version."""
        from screennet.engines.client import Client

        try:
            endpoint = self.endpoint()
            impatient = replace(endpoint, timeout=min(endpoint.timeout, TEST_SECONDS))
            with closing(Client(impatient)) as client:
                versions = client.versions()
                if not versions:
                    return False, "The server answers, but no version of the model is ready."
                client.fingerprint(versions[0])
        except ScreenNetError as error:
            return False, str(error)
        return True, f"Version {versions[0]} answered."
