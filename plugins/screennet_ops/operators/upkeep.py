"""Checking the installation, and backing it up."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, AirflowSkipException
from airflow.sdk import Context

from screennet.frontends.bulk.summary import first_few, quoted
from screennet_ops import metrics
from screennet_ops.operators.base import ScreenNetOperator, refuse_unknown_params, run_name


class CheckStoreOperator(ScreenNetOperator):
    """Read every file that the ledger's copies need, and fail if any is missing or damaged."""

    template_fields: Sequence[str] = ("wanted",)
    is_first_step = True

    def __init__(self, *, wanted: Any = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.wanted = wanted

    def execute(self, context: Context) -> int:
        from screennet.index.segment_store import update_index
        from screennet.installation.run_files import Run
        from screennet.runtime.progress import silent
        from screennet.upkeep.check import check

        refuse_unknown_params(context)
        if not self.wanted:
            raise AirflowSkipException("the param `check` is false")
        with self.installation() as installation, metrics.timed("upkeep", "check_time"):
            health = check(installation, silent)
            installation.ledger.catalogue.drop_segments(health.bad_segments)
            metrics.gauge("upkeep", files=health.files, problems=len(health.problems))
            if health.problems:
                run = Run(installation.store, run_name(context))
                raise AirflowFailException(
                    f"problems: {len(health.problems)}, among them "
                    f"{quoted(first_few(health.problems))}; `screennet ledger restore` puts files "
                    f"back from a backup; see {run.write('problems.json', health.problems).name}"
                )
            if trouble := update_index(installation):
                self.log.warning("%s", trouble)
        return health.files


class BackUpOperator(ScreenNetOperator):
    """Add a backup to the folder `to`. Returns its location, and how much was new."""

    template_fields: Sequence[str] = ("to",)
    is_first_step = True

    def __init__(self, *, to: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.to = to

    def execute(self, context: Context) -> dict[str, Any]:
        from screennet.installation.run_files import shared_location
        from screennet.upkeep.incremental import add_backup

        refuse_unknown_params(context)
        if not self.to:
            raise AirflowSkipException("the param `backup` is empty")
        with self.installation() as installation, metrics.timed("upkeep", "backup_time"):
            added = add_backup(installation, shared_location(self.to, installation.storage))
        metrics.count("upkeep", backed_up_files=added.files, backed_up_bytes=added.size)
        if added.lacking:
            raise AirflowFailException(
                f"{added.ledger} was written, but files that neither it nor the store has: "
                f"{added.lacking}; `screennet ledger check` names them"
            )
        return asdict(added)
