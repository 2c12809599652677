"""Mark every document in a folder for each recipient.

Copies go to `<out>/<recipient>/<path below the source>`. A rerun makes only those that are missing.
"""

from airflow.sdk import DAG, Param

from screennet_ops.operators import MarkOperator

with DAG(
    "screennet_watermark",
    doc_md=__doc__,
    schedule=None,
    tags={"screennet"},
    params={
        "source": Param(type="string", minLength=1, description="A folder or file on the worker."),
        "recipients": Param(type="array", minItems=1, items={"type": "string"}),
        "out": Param(type="string", minLength=1, description="The folder for the copies."),
    },
) as dag:
    # Not templates: those would turn an id such as 007 or 1e3 into a number.
    MarkOperator(
        task_id="mark",
        sources=dag.param("source"),
        recipients=dag.param("recipients"),
        out=dag.param("out"),
    )
