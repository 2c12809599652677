"""Templates that users write: in the sandbox, mail, batch requests, workflows and so on.

Left alone, one can open any file, or call its way to the service's token.
"""

import copy
import datetime
import decimal
import functools
import inspect
import io
import re
import types
from contextvars import ContextVar
from typing import Any

from django.core.files.base import File
from django.core.files.storage import Storage
from django.db.models import Manager, Model, QuerySet
from django.http import HttpRequest
from django.template import TemplateSyntaxError
from django.template.base import Variable
from mayan.apps.templating.template_backends import Template
from mayan.apps.templating.templatetags import templating_tags
from mayan.apps.templating.utils import get_tag_name
from rest_framework.request import Request

from screennet_mayan.patching import Function, patch, wrap
from screennet_mayan.refusals import RefusedError

FILES = (File, io.IOBase, Storage)
# From any of these, a template could reach the process's environment.
INTERNALS = (types.FrameType, types.ModuleType, types.TracebackType, HttpRequest, Request)
# With another user's row of these, a template's writer could fetch that user's copy.
SIGN_INS = ("authtoken.token", "sessions.session")
# The values whose methods `{% method %}` may call. `format` reads any attribute, so it may not.
PLAIN = (str, int, float, decimal.Decimal, list, tuple, dict, re.Match)
TIMES = (datetime.date, datetime.time, datetime.timedelta)
FORMATTING = ("format", "format_map")
# Mayan's other tag libraries are for its own pages, and can read any attribute or setting.
LIBRARIES = ("humanize", "i18n", "l10n", "tz", "templating_")

_rendering = ContextVar("rendering", default=False)


class TemplateRefusedError(RefusedError, TemplateSyntaxError):
    """Mayan shows a syntax error's message to the template's writer."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Refused: with ScreenNet, a template cannot {what}.")


@patch("templating.template_backends.Template.render", "c135ed0eb857")
def _render(render: Function, *arguments: Any, **options: Any) -> Any:
    before = _rendering.set(True)
    try:
        return render(*arguments, **options)
    finally:
        _rendering.reset(before)


@patch("storage.classes.DefinedStorage.get_storage_instance", "842cba4c071d")
def _open_storage(open_storage: Function, storage: Any) -> Any:
    if _rendering.get():
        raise TemplateRefusedError("read files")
    return open_storage(storage)


def _look_up(look_up: Function, variable: Any, context: Any) -> Any:
    """Resolve `a.b.c` one name at a time, and check each value on the way."""
    if not _rendering.get():
        return look_up(variable, context)
    step = copy.copy(variable)
    step.lookups = variable.lookups[:1]
    value = _checked(look_up(step, context))
    for name in variable.lookups[1:]:
        step.lookups = ("value", name)
        with context.push(value=value):
            value = _checked(look_up(step, context))
    return value


def _checked(value: Any) -> Any:
    if isinstance(value, FILES):
        raise TemplateRefusedError("read files")
    # The next step would call it, and use the result unchecked.
    would_be_called = callable(value) and not getattr(value, "do_not_call_in_templates", False)
    if would_be_called or isinstance(value, INTERNALS):
        raise TemplateRefusedError(f"use a {type(value).__name__}")
    if isinstance(value, Manager | Model | QuerySet):
        model = type(value) if isinstance(value, Model) else value.model
        if model._meta.concrete_model._meta.label_lower in SIGN_INS:
            raise TemplateRefusedError("read tokens or sessions")
    return value


@functools.wraps(templating_tags.tag_method)
def _method(obj: Any, method: str, *arguments: Any, **options: Any) -> Any:
    if not isinstance(obj, PLAIN + TIMES) or method.startswith("_") or method in FORMATTING:
        raise TemplateRefusedError(f"call {method} on a {type(obj).__name__}")
    return templating_tags.tag_method(obj, method, *arguments, **options)


wrap(Variable, "_resolve_lookup", _look_up)
# Mayan checks its allow list by this name, which it finds only while its own tag is registered.
get_tag_name(inspect.unwrap(templating_tags.tag_method))
templating_tags.register.simple_tag(_method, name="method")
_engine = Template.get_backend().engine
_engine.template_libraries = {
    name: library
    for name, library in _engine.template_libraries.items()
    if name.startswith(LIBRARIES)
}
