"""Trace each leak under a prefix, and store the verdicts as one file of JSON lines.

Leaks that were traced before are not traced again. The task `verdicts` returns the location of
the file, and of a list of the reports. A verdict names a copy, not who leaked it.
"""

from airflow.sdk import DAG, Param

from screennet_ops import config, notifying
from screennet_ops.operators import ListLeaksOperator, TraceOperator, VerdictsOperator
from screennet_ops.params import ParamValue

TEXT = ["string", "null"]

OPTIONS = {
    "document": Param(None, "Search only this original: its location or hash.", type=TEXT),
    "page": Param(None, "Search only this page of it.", type=["integer", "null"], minimum=1),
    "corners": Param(None, "The page's corners in a single photo: X,Y X,Y X,Y X,Y.", type=TEXT),
    "again": Param(False, "Also trace the leaks that were traced before.", type="boolean"),
}

with DAG(
    "screennet_trace",
    doc_md=__doc__,
    tags={"screennet"},
    params={
        "leaks": Param(description="The leaks: s3://BUCKET/PREFIX.", type="string", minLength=1),
        "out": Param(
            None, "A prefix for the verdicts. By default they stay in the store.", type=TEXT
        ),
        **OPTIONS,
    },
    schedule=None,
    max_active_tasks=config.most_batches(),  # the pool is the limit, and not Airflow's 16 a run
    default_args={"retries": 5},
    **notifying.on_failure(),
) as dag:
    leaks = ListLeaksOperator(
        task_id="leaks",
        leaks=ParamValue(dag, "leaks"),
        out=ParamValue(dag, "out"),
        options={name: dag.param(name) for name in OPTIONS},
    )
    trace = TraceOperator.partial(task_id="trace", **config.batch_task()).expand(batch=leaks.output)
    trace >> VerdictsOperator(task_id="verdicts", batches=leaks.output, trigger_rule="all_done")
