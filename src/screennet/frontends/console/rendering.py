"""The templates. Every value is escaped, so whatever users typed stays text."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import jinja2

from screennet.runtime.spans import spans
from screennet.service.investigating.uploads import MOST_FILES
from screennet.tracing.report.page import zeros_in


def _day(time: datetime) -> str:
    return f"{time.day} {time:%b %Y}"


def _moment(time: datetime) -> str:
    """In UTC, as in the reports."""
    return f"{_day(time)}, {time:%H:%M} UTC"


def _file_name(source: str) -> str:
    return re.split(r"[/\\]", source)[-1] or source


def _folder_name(source: str) -> str:
    return "".join(re.split(r"[/\\]", source)[-2:-1])


def _sentences(message: str) -> str:
    """Turn an error's `cause; remedy` into sentences."""
    cause, _, remedy = message.rstrip(".").rpartition("; ")
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in (cause, remedy) if part)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "counted": _counted,
    "day": _day,
    "file_name": _file_name,
    "folder_name": _folder_name,
    "moment": _moment,
    "sentences": _sentences,
    "spans": spans,
    "zeros": zeros_in,
}
_TEMPLATES.globals |= {"most_files": MOST_FILES}


def render(template: str, values: Mapping[str, Any]) -> bytes:
    return _TEMPLATES.get_template(f"{template}.html").render(values).encode(errors="replace")
