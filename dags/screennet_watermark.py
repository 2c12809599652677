"""Give each recipient a marked copy of each document under a prefix.

Copies go to `<out>/<recipient>/<path below the source>`. A run does only what is new or changed.
The task `manifest` returns the location of the list of what was done.
"""

from airflow.sdk import DAG, Asset, Param

from screennet.frontends.bulk.request import REDO, Request
from screennet.installation.longest_run import LONGEST_RUN
from screennet.marking.options import MarkOptions
from screennet_ops import config, notifying
from screennet_ops.operators import (
    AnnounceOperator,
    CheckOperator,
    ManifestOperator,
    MarkOperator,
    PlanOperator,
)
from screennet_ops.schedules import marking_schedule

TEXT = ["string", "null"]

PARAMS = {
    "source": Param(config.option("source"), "The documents: s3://BUCKET/PREFIX.", type=TEXT),
    "out": Param(config.option("out"), "Where the copies go: s3://BUCKET/PREFIX.", type=TEXT),
    "recipients": Param(
        None,
        "Ids, one a line. Each gets every document.",
        type=["array", "null"],
        items={"type": "string"},
    ),
    "recipients_file": Param(
        config.option("recipients_file"),
        "Or else a CSV file with a recipient column, and perhaps a document column.",
        type=TEXT,
    ),
    "dry_run": Param(Request.dry_run, "Only report what would be issued.", type="boolean"),
    "redo": Param(
        Request.redo,
        "Also try the documents that failed before, or look at every copy again.",
        enum=list(REDO),
    ),
    "withdraw": Param(
        Request.withdraw,
        "Delete the copies of every recipient and document that this run does not name. "
        "Try a dry run first.",
        type="boolean",
    ),
    "keep_text": Param(
        config.flag("keep_text", MarkOptions.keep_text),
        "Keep a PDF's searchable text.",
        type="boolean",
    ),
    "flatten": Param(
        config.flag("flatten", MarkOptions.flatten),
        "Make every page of a PDF a picture, even a typeset one.",
        type="boolean",
    ),
    "ink": Param(
        config.flag("ink", MarkOptions.ink),
        "Add the ink mark beside the paper mark.",
        type="boolean",
    ),
    "style": Param(
        config.option("style") or MarkOptions.style,
        "What white paper becomes: paper, aged, none, or like the image at s3://BUCKET/KEY.",
        type="string",
    ),
    "strength": Param(
        float(config.option("strength") or MarkOptions.strength),
        "The mark's depth, from 0.75 to 3.",
        type="number",
    ),
    "renderer": Param(
        config.option("renderer") or MarkOptions.renderer,
        "What draws PDF pages: pymupdf, or poppler if the workers have it.",
        type="string",
    ),
    "pass_on": Param(
        MarkOptions.pass_on,
        "Mark a copy that came back signed or annotated, and record whose it was.",
        type="boolean",
    ),
    "notice": Param(
        config.option("notice"),
        "Print this on each page, with the recipient and the date.",
        type=["null", "string"],
    ),
    "max_copies": Param(
        int(config.option("max_copies") or Request.max_copies),
        "The most copies in one run. The rest wait for the next.",
        type="integer",
        minimum=1,
    ),
    "batch_copies": Param(
        Request.batch_copies,
        "Copies for each task. By default they are shared evenly among the slots.",
        type=["integer", "null"],
        minimum=1,
    ),
}

with DAG(
    "screennet_watermark",
    doc_md=__doc__,
    tags={"screennet"},
    params=PARAMS,
    schedule=marking_schedule(),
    start_date=config.START,
    catchup=False,
    max_active_runs=2,
    max_active_tasks=config.most_batches(),  # the pool is the limit, and not Airflow's 16 a run
    dagrun_timeout=LONGEST_RUN,
    default_args={"retries": 5},
    **notifying.on_failure(),
) as dag:
    # Not templates: those would turn an id such as 007 or 1e3 into a number.
    plan = PlanOperator(task_id="plan", request={name: dag.param(name) for name in PARAMS})
    mark = MarkOperator.partial(task_id="mark", **config.batch_task()).expand(batch=plan.output)
    manifest = ManifestOperator(task_id="manifest", batches=plan.output, trigger_rule="all_done")
    mark >> manifest
    AnnounceOperator(
        task_id="announce", summary=manifest.output, outlets=[Asset("screennet_copies")]
    )
    CheckOperator(task_id="check", summary=manifest.output)
