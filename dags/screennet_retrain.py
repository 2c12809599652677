"""Train on from the current release, and promote the result if it is clearly better.

The task `evaluate` returns the decision, and the location of its report. A candidate that is not
accepted changes nothing. `screennet release rollback` undoes a promotion.
"""

from datetime import timedelta

from airflow.sdk import DAG, Param

from screennet.learning.retraining.request import Request
from screennet_ops import config, notifying
from screennet_ops.operators import (
    ApproveOperator,
    ExportOperator,
    JudgeOperator,
    PromoteOperator,
    SnapshotOperator,
    TrainOperator,
)
from screennet_ops.params import ParamValue

TEXT, COUNT = ["string", "null"], ["integer", "null"]

REQUEST = {
    "pages": Param(
        config.option("retrain_pages"), "What to learn from: s3://BUCKET/PREFIX.", type=TEXT
    ),
    "pairs": Param(config.option("retrain_pairs"), "Pairs, if you have any.", type=TEXT),
    "preset": Param(
        config.option("retrain_preset") or Request.preset,
        "compact, paper, or the location of a .toml file.",
        type="string",
    ),
    "steps": Param(config.number("retrain_steps"), "Overrides the preset.", type=COUNT, minimum=1),
    "batch": Param(config.number("retrain_batch"), "Overrides the preset.", type=COUNT, minimum=1),
    "keep_encoder": Param(
        config.flag("retrain_keep_encoder", False) or None,
        "Train only the decoders, which then read earlier copies too.",
        type=["boolean", "null"],
    ),
}
APPROVAL = Param(
    config.flag("retrain_approval", False), "Wait for a person before promoting.", type="boolean"
)

with DAG(
    "screennet_retrain",
    doc_md=__doc__,
    tags={"screennet"},
    params=REQUEST | {"approval": APPROVAL},
    schedule=config.option("retrain_schedule") if config.option("retrain_pages") else None,
    start_date=config.START,
    catchup=False,
    max_active_runs=1,  # the store holds one candidate
    dagrun_timeout=timedelta(days=7),
    default_args={"retries": 3},
    **notifying.on_failure(),
) as dag:
    snapshot = SnapshotOperator(task_id="snapshot", request={n: dag.param(n) for n in REQUEST})
    train = TrainOperator(task_id="train", **config.queue("retrain_queue"))
    export = ExportOperator(task_id="export", **config.queue("retrain_queue"))
    evaluate = JudgeOperator(task_id="evaluate")
    approve = ApproveOperator(
        task_id="approve", decision=evaluate.output, required=ParamValue(dag, "approval")
    )
    snapshot >> train >> export >> evaluate
    approve >> PromoteOperator(task_id="promote")
