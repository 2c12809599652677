"""Trace each leak under a prefix, and store the verdicts as one file of JSON lines.

The task `verdicts` returns the file's location. A verdict names a copy, not who leaked it.
"""

from airflow.sdk import DAG, Param

from screennet_ops import config
from screennet_ops.operators import ListLeaksOperator, TraceOperator, VerdictsOperator

with DAG(
    "screennet_trace",
    doc_md=__doc__,
    tags={"screennet"},
    params={
        "leaks": Param(description="The leaks: s3://BUCKET/PREFIX.", type="string", minLength=1),
        "out": Param(
            None,
            "A prefix for the verdicts. By default they stay in the store.",
            type=["string", "null"],
        ),
    },
    schedule=None,
    max_active_tasks=config.most_batches(),  # the pool is the limit, and not Airflow's 16 a run
    default_args={"retries": 5},
) as dag:
    leaks = ListLeaksOperator(task_id="leaks", leaks=dag.param("leaks"), out=dag.param("out"))
    trace = TraceOperator.partial(task_id="trace", **config.batch_task()).expand(batch=leaks.output)
    trace >> VerdictsOperator(task_id="verdicts", batches=leaks.output, trigger_rule="all_done")
