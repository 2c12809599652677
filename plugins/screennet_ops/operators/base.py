"""Opening the installation from Airflow's connections and secrets.

The library is imported only when a task runs, so that DAG files parse quickly.
"""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import AirflowFailException, AirflowNotFoundException
from airflow.sdk import BaseHook, BaseOperator, Context, Variable

from screennet.engines.endpoint import Endpoint
from screennet.errors import Fault, ScreenNetError, ServiceError, UsageError, fault_of
from screennet.runtime.allocator import reuse_freed_memory
from screennet.runtime.leftovers import clearing_up
from screennet_ops.hooks import TensorFlowServingHook

if TYPE_CHECKING:
    from screennet.installation.opening import Installation, Records
    from screennet.settings import Settings
    from screennet.storage import Storage

STORE_VARIABLE = "screennet_store"
# Airflow hides a variable in its logs and pages when the name has "secret" or "password" in it.
KEY_VARIABLE = "screennet_secret_key"
PASSWORD_VARIABLE = "screennet_pdf_password"


class ScreenNetOperator(BaseOperator):
    ui_color = "#dcebf7"
    is_first_step = False
    """In a run's first step, a missing variable or connection is a mistake, and fails the run.

    A later step retries instead. The first step found everything, so "not found" now means that the
    secrets backend is down.
    """

    def __init__(
        self,
        *,
        ledger_conn_id: str = "screennet_ledger",
        aws_conn_id: str = "screennet_s3",
        serving_conn_id: str = TensorFlowServingHook.default_conn_name,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.ledger_conn_id = ledger_conn_id
        self.aws_conn_id = aws_conn_id
        self.serving_conn_id = serving_conn_id

    @contextmanager
    def installation(self) -> Iterator["Installation"]:
        """Open it, and never make it: a key or ledger made by a worker would go with it."""
        from screennet.installation.opening import Access, open_installation
        from screennet.storage import Storage

        with _without_retries(), clearing_up():
            settings = self._settings(key=self._variable(KEY_VARIABLE))
            storage, endpoint = Storage(self._s3), self._endpoint()
            with open_installation(settings, Access.EXISTING, storage, endpoint) as installation:
                yield installation

    @contextmanager
    def records(self) -> Iterator[tuple["Records", "Storage"]]:
        """Open it without the key, which training has no need of."""
        from screennet.installation.opening import Access, open_records
        from screennet.storage import Storage

        storage = Storage(self._s3)
        with (
            _without_retries(),
            clearing_up(),
            open_records(self._settings(), Access.EXISTING, storage) as records,
        ):
            yield records, storage

    def _settings(self, key: str | None = None) -> "Settings":
        from screennet.settings import Settings

        store = self._variable(STORE_VARIABLE)
        return Settings.read(ledger=self._ledger_url(), store=store, key=key)

    def _missing(self, what: str) -> ScreenNetError:
        if self.is_first_step:
            return UsageError(f"Airflow has no {what}; add it as docs/deployment.md describes")
        return ServiceError(f"Airflow has no {what}; check its secrets backend")

    def _variable(self, name: str) -> str:
        if not (value := Variable.get(name, default=None)):
            raise self._missing(f"variable {name}")
        return str(value).strip()

    def _connection(self, conn_id: str) -> Any:
        try:
            return BaseHook.get_connection(conn_id)
        except AirflowNotFoundException:
            raise self._missing(f"connection {conn_id}") from None

    def _ledger_url(self) -> str:
        from sqlalchemy import URL

        conn = self._connection(self.ledger_conn_id)
        if conn.conn_type == "sqlite":
            return f"sqlite:///{conn.host}"
        tls = {k: str(v) for k, v in conn.extra_dejson.items() if k.startswith("ssl")}
        parts = conn.login, conn.password, conn.host, conn.port, conn.schema
        return URL.create("postgresql", *parts, tls).render_as_string(hide_password=False)

    def _s3(self) -> Any:
        from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook

        self._connection(self.aws_conn_id)  # without it, the hook would take any identity it finds
        return AwsBaseHook(self.aws_conn_id, client_type="s3").get_conn()

    def _endpoint(self) -> Endpoint | None:
        try:
            return TensorFlowServingHook(self.serving_conn_id).endpoint()
        except AirflowNotFoundException:
            self.log.warning("There is no connection %s to a model server", self.serving_conn_id)
            return None


class BatchOperator(ScreenNetOperator):
    """The middle step of a run, which is mapped over the first one's batches."""

    def __init__(self, *, batch: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.batch = batch

    def prepare_process(self) -> None:
        """Set up the task's process as the command line does its own. Call it before any import."""
        from screennet.documents.isolation.readers import start_reader_early

        reuse_freed_memory()
        gc.freeze()  # or each collection walks through all of Airflow, and copies its memory
        start_reader_early()


class ClosingOperator(ScreenNetOperator):
    """The step that sums up a run. It runs even after a failure."""

    template_fields: Sequence[str] = ("batches",)

    def __init__(self, *, batches: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.batches = batches

    def require_plan(self) -> None:
        if self.batches is None:
            raise AirflowFailException("the run was not planned; see the first task's log")


@contextmanager
def _without_retries() -> Iterator[None]:
    """Fail at once on the errors that a retry would meet again."""
    try:
        yield
    except ScreenNetError as error:
        if fault_of(error) in (Fault.REQUEST, Fault.INSTALLATION):
            raise AirflowFailException(str(error)) from None
        raise


def run_name(context: Context) -> str:
    return f"{context['dag'].dag_id}/{context['run_id']}"


def pdf_password() -> str | None:
    password: str | None = Variable.get(PASSWORD_VARIABLE, default=None)
    return password


def refuse_unknown_params(context: Context) -> None:
    """Airflow ignores them, so a misspelt `dry_run` would publish."""
    known = list(context["dag"].params)
    if unknown := sorted(set(context["dag_run"].conf or ()) - set(known)):
        raise AirflowFailException(
            f"there is no param {unknown[0]!r}; there are {', '.join(known)}"
        )
