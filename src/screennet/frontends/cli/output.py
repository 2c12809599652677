"""Printing. Results go to standard output; progress, warnings and errors to standard error."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Column

from screennet.errors import UsageError
from screennet.marking.result import MarkResult
from screennet.runtime.progress import Progress
from screennet.tracing.verdict import Verdict


def say(line: str) -> None:
    typer.echo(_one_line(line))


def complain(line: str) -> None:
    typer.echo(_one_line(line), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def say_json(result: MarkResult | Verdict) -> None:
    typer.echo(json.dumps(asdict(result)))


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    name = Column(max_width=40, no_wrap=True, overflow="ellipsis")
    with bars.Progress(
        bars.TextColumn(verb),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}", markup=False, table_column=name),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as display:
        task = display.add_task("", total=None)
        yield lambda working_on, done, total: display.update(
            task, description=_one_line(working_on)[-40:], completed=done, total=total
        )


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"{error.name} is missing: install ScreenNet's `{extra}` extra") from error


def _one_line(text: str) -> str:
    """Spell out line breaks and terminal escapes, which a file's name can hold."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
