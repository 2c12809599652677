"""Check that every copy can still be traced, and add a backup to a prefix.

A backup adds only the files that are new. It leaves out the key, so keep that elsewhere.
`screennet ledger restore s3://BUCKET/PREFIX` restores the latest.
"""

from airflow.sdk import DAG, Param

from screennet_ops import config, notifying
from screennet_ops.operators import BackUpOperator, CheckStoreOperator
from screennet_ops.params import ParamValue

with DAG(
    "screennet_upkeep",
    doc_md=__doc__,
    tags={"screennet"},
    params={
        "backup": Param(
            config.option("upkeep_backup"),
            "Where backups are kept: s3://BUCKET/PREFIX. Without it, none is made.",
            type=["string", "null"],
        ),
        "check": Param(config.flag("upkeep_check", True), "Read the whole store.", type="boolean"),
    },
    schedule=config.option("upkeep_schedule") if config.option("upkeep_backup") else None,
    start_date=config.START,
    catchup=False,
    max_active_runs=1,
    dagrun_timeout=config.LONGEST_UPKEEP,
    default_args={"retries": 5},
    **notifying.on_failure(),
) as dag:
    # Side by side: a store that has lost one file is all the more in need of a backup.
    CheckStoreOperator(task_id="check", wanted=ParamValue(dag, "check"))
    BackUpOperator(task_id="back_up", to=ParamValue(dag, "backup"))
