"""The `screennet` command."""

import atexit
import gc
import os
import sys
from collections.abc import Callable

import typer

# BLAS is only ever given one thread, and the idle ones would spin while NumPy is loaded.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from screennet.errors import Fault, failure_of, fault_of
from screennet.frontends.cli import (
    captures,
    console,
    copies,
    demo,
    evaluate,
    fieldtest,
    installation,
    ledger,
    models,
    pair,
)
from screennet.frontends.cli import run_model_server as serve
from screennet.frontends.cli import run_service as api
from screennet.frontends.cli.output import complain
from screennet.runtime.leftovers import clearing_up

# Plain tracebacks: Typer's own can print local variables, and the key is one.
app = typer.Typer(
    help="Give each recipient an invisibly different copy, and name the copy from a photo of it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
COMMANDS: list[Callable[..., None]] = [
    copies.mark,
    copies.trace,
    console.console,
    demo.demo,
    installation.init,
    api.api,
    serve.serve,
    models.train,
    models.export,
    evaluate.evaluate,
    models.retrain,
    pair.pair,
    models.fetch,
]
for command in COMMANDS:
    app.command()(command)
app.add_typer(fieldtest.fieldtest, name="fieldtest")
app.add_typer(captures.captures, name="captures")
app.add_typer(ledger.ledger, name="ledger")
app.add_typer(installation.release, name="release")


def main() -> None:
    # Collecting the libraries' objects on the way out would take a tenth of a trace's time.
    atexit.register(gc.freeze)
    try:
        with clearing_up():
            app(prog_name="screennet")
    except Exception as error:
        if fault_of(error) is Fault.BUG:
            sys.excepthook(*sys.exc_info())
        complain(f"error: {failure_of(error)}")
        sys.exit(2)  # 1 would read as a verdict
