"""Taking deleted and hidden text and shapes out of an RTF file, and fixing its fields."""

import re
from dataclasses import dataclass, replace

from screennet.documents.office.word.fields import CHANGING_BY_PAGE, LIVE_FIELDS

_LIVE_FIELDS = LIVE_FIELDS | {"TOC", "PAGEREF"}
_TOKEN = re.compile(
    rb"\\(?P<word>[A-Za-z]+)(?P<number>-?\d{1,10})? ?|\\'..|\\.?|[{}]|[^\\{}]+", re.DOTALL
)
# Between `\fldinst` and a field's name, there can be braces and control words.
_FIELD = re.compile(rb"(\\fldinst(?:[\s{}]|\\[a-z]+-?\d*)*+)([A-Za-z]+)")
_HEADER = re.compile(rb"\{\\(?:header|footer)[lrf]?(?![a-z])")
# Groups that start with one of these words, or with `\*`, hold something other than text to show.
_NOT_TEXT = {b"stylesheet", b"fonttbl", b"colortbl", b"info", b"pict", b"sp"}
_TEXT = {b"shptxt", b"dptxbxtext", b"fldinst", b"fldrslt", b"footnote"}
_SHAPES = {b"pict", b"shp", b"shpgrp"}
_OBJECTS = {*_SHAPES, b"object", b"footnote", b"field"}
_HIDES_SHAPE = re.compile(rb"\s*fHidden\s*\}\s*\{\s*\\sv\s+1")  # it follows `\sn`
_OMITTED = b"\\*\\omitted "  # a reader skips a group that it does not know
_CHARACTERS = {
    *(b"par", b"line", b"page", b"tab", b"chftn", b"emdash", b"endash", b"bullet"),
    *(b"lquote", b"rquote", b"ldblquote", b"rdblquote"),
}
_DELETED, _MOVED_AWAY, _HIDDEN = b"deleted", b"mvf", b"v"
_TRACKING = {
    *(_DELETED, _MOVED_AWAY, b"revised"),
    *(b"revauth", b"revdttm", b"revauthdel", b"revdttmdel"),
}
# It keeps what follows from running into the control word before.
_NOTHING = b"{}"


@dataclass(frozen=True)
class _Group:
    is_text: bool = True
    hidden_by: frozenset[bytes] = frozenset()
    shape_at: int | None = None
    """The number of the token that starts the shape which it is in."""

    def after(self, word: bytes, number: bytes | None, at: int) -> "_Group":
        if word in _SHAPES:
            return replace(self, shape_at=at, is_text=self.is_text and word not in _NOT_TEXT)
        if word in (_DELETED, _MOVED_AWAY, _HIDDEN):
            others = self.hidden_by - {word}
            return replace(self, hidden_by=others if number == b"0" else others | {word})
        if word == b"plain":
            return replace(self, hidden_by=frozenset())
        if word in _TEXT or word in _NOT_TEXT:
            return replace(self, is_text=word in _TEXT)
        return self


def frozen_rtf(content: bytes) -> bytes:
    return _FIELD.sub(_freeze_field, b"".join(_shown_tokens(content)))


def _freeze_field(field: re.Match[bytes]) -> bytes:
    """LibreOffice shows the saved result of a field that it does not know."""
    is_live = field[2].decode().upper() in _LIVE_FIELDS
    return field[0] if is_live else field[1] + b"SAVEDRESULT " + field[2]


def rtf_has_page_formula(content: bytes) -> bool:
    """Say whether a header or a footer has a field that is worked out from its page."""
    for header in _HEADER.finditer(content):
        depth, instructions = 1, list[int]()
        for token in _TOKEN.finditer(content, header.end()):
            depth += (token[0] == b"{") - (token[0] == b"}")
            if not depth:
                break
            instructions = [x for x in instructions if x <= depth]
            if token["word"] == b"fldinst":
                field = _FIELD.match(content, token.start())
                if instructions and field and field[2].decode().upper() in CHANGING_BY_PAGE:
                    return True
                instructions.append(depth)
    return False


def _shown_tokens(content: bytes) -> list[bytes]:
    groups, shown, at = [_Group()], list[bytes](), 0
    while token := _TOKEN.match(content, at):
        at, word, group, kept = token.end(), token["word"], groups[-1], token[0]
        is_hidden = group.is_text and bool(group.hidden_by)
        if token[0] == b"{":
            groups.append(group)
        elif token[0] == b"}":
            del groups[max(len(groups) - 1, 1) :]
        elif token[0] == b"\\*":
            groups[-1] = replace(group, is_text=False)
        elif word == b"bin":  # so many raw bytes follow
            at += max(int(token["number"] or 0), 0)
            kept = content[token.start() : at]
        elif word == b"sn" and group.shape_at is not None and _HIDES_SHAPE.match(content, at):
            shown[group.shape_at] = _OMITTED
        elif word and word != b"u":
            groups[-1] = group.after(word, token["number"], len(shown))
            kept = _control_word(token, group)
        elif is_hidden:
            kept = _NOTHING
        shown.append(kept)
    return shown


def _control_word(token: re.Match[bytes], group: _Group) -> bytes:
    """Return it, or what is to stand in its place."""
    word, is_hidden = token["word"], bool(group.hidden_by)
    if is_hidden and word in _OBJECTS:
        return _OMITTED
    if word in _TRACKING or (is_hidden and group.is_text and word in _CHARACTERS):
        return _NOTHING
    return token[0]
