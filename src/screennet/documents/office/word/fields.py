"""Putting a field's saved result in its place, unless LibreOffice must work the field out."""

from copy import deepcopy
from dataclasses import dataclass, field

from screennet.documents.office.moment import Moment
from screennet.documents.office.trees import (
    Element,
    attribute,
    child,
    enclosing,
    name_of,
    named,
    new_like,
    remove,
    set_attribute,
    unwrap,
)

# These fields depend on the layout, or are more than their result. Any other could depend on the
# day, the machine, another file or hidden text, or be worked out otherwise than Word does.
LIVE_FIELDS = frozenset(
    name
    for kind in (
        "PAGE NUMPAGES HYPERLINK AUTONUM AUTONUMLGL AUTONUMOUT LISTNUM",
        "SYMBOL EQ ADVANCE EMBED SHAPE MACROBUTTON FORMTEXT FORMCHECKBOX FORMDROPDOWN",
    )
    for name in kind.split()
)
# In a header, these have another result on each page. They are left for `running_heads`.
RUNNING_FIELDS = frozenset({"STYLEREF", "SECTIONPAGES"})
# So has a field whose instruction holds one of these, and nothing here can work that out.
CHANGING_BY_PAGE = RUNNING_FIELDS | {"PAGE"}


def spell_out_simple_fields(story: Element) -> None:
    """Write each field that is one element in the other way: as runs with marks."""
    for simple in named(story, "fldSimple"):
        begin, separate, end = (
            new_like(simple, "fldChar", fldCharType=x) for x in ("begin", "separate", "end")
        )
        set_attribute(begin, "dirty", attribute(simple, "dirty") or "0")
        instruction = new_like(simple, "instrText")
        instruction.text = attribute(simple, "instr")
        properties = simple.findall(".//{*}r/{*}rPr")[:1]
        runs = [new_like(simple, "r") for _ in range(4)]
        for run, content in zip(runs, (begin, instruction, separate, end), strict=True):
            run.extend([*map(deepcopy, properties), content])
        simple[:] = [*runs[:-1], *simple, runs[-1]]
    unwrap(story, "fldSimple")


@dataclass
class _Field:
    """A field is spread over runs: a mark, its instruction, a mark, its result, and a mark."""

    is_stale: bool
    instruction: list[Element] = field(default_factory=list)
    has_reached_result: bool = False
    result: list[Element] = field(default_factory=list)
    all_but_result: list[Element] = field(default_factory=list)

    def words(self) -> list[str]:
        """Return its kind, its first argument, and the rest. Missing ones are empty."""
        text = "".join(part.text or "" for part in self.instruction)
        words = text.replace("\\", " \\").replace('"', " ").split() or [""]
        return [words[0].upper(), *words[1:], ""]


def _is_in_instruction(begun: list[_Field]) -> bool:
    return any(not outer.has_reached_result for outer in begun)


class Fields:
    def __init__(self, stories: list[Element], moment: Moment, *, are_stale: bool) -> None:
        """`are_stale` says that the file asks Word to update its fields."""
        marks = (mark for story in stories for mark in named(story, "bookmarkStart"))
        self._bookmarks = {attribute(mark, "name") for mark in marks}
        self._stand_ins = {"DATE": moment.date, "TIME": moment.time}
        self._are_stale = are_stale
        self.linked_runs: list[Element] = []
        self.has_running_heads = self.has_page_formula = False

    def freeze(self, story: Element) -> None:
        begun: list[_Field] = []
        for element in story.findall(".//{*}r/*"):
            mark = attribute(element, "fldCharType") if name_of(element) == "fldChar" else ""
            if mark == "begin":
                begun.append(
                    _Field(self._are_stale or attribute(element, "dirty") in ("1", "true"))
                )
            if not begun or name_of(element) == "rPr":
                continue
            for one in begun:
                is_result = one.has_reached_result and not (mark and one is begun[-1])
                (one.result if is_result else one.all_but_result).append(element)
            if name_of(element) == "instrText":
                begun[-1].instruction.append(element)
            elif mark == "separate":
                begun[-1].has_reached_result = True
            elif mark == "end":
                ended = begun.pop()
                kind, is_in_header = ended.words()[0], name_of(story) in ("hdr", "ftr")
                if is_in_header and kind in CHANGING_BY_PAGE and _is_in_instruction(begun):
                    self.has_page_formula = True
                elif is_in_header and kind in RUNNING_FIELDS:
                    self.has_running_heads = True
                else:
                    self._settle(ended)

    def _settle(self, ended: _Field) -> None:
        kind, target, *switches = ended.words()
        if self._is_live(ended):
            if kind == "HYPERLINK":
                self._link(ended)
            elif kind == "SEQ" and not any(switches):  # LibreOffice needs one to end the name
                ended.instruction[-1].text = f"{ended.instruction[-1].text or ''} \\* ARABIC"
        elif kind == "REF" and "\\h" in switches and target in self._bookmarks:
            for part in ended.instruction:
                part.text = ""
            ended.instruction[0].text = f'HYPERLINK \\l "{target}"'
            self._link(ended)
        else:
            if kind in self._stand_ins and not ended.result:
                text = new_like(ended.instruction[0], "t")
                text.text = self._stand_ins[kind]
                ended.instruction[0].addprevious(text)
            elif kind == "TOC":  # Word shows its entries without the look of links
                for part in (x for x in ended.result if enclosing(x, "hyperlink") is not None):
                    remove(child(part.getparent(), "rPr", "rStyle"))
            for part in ended.all_but_result:
                remove(part)

    def _is_live(self, ended: _Field) -> bool:
        """A table of contents is not. Only then does LibreOffice work out its page numbers."""
        kind, target, *switches = ended.words()
        lacks_result = ended.is_stale or not ended.result
        match kind:
            case "SEQ":
                return lacks_result and "\\h" not in switches  # which hides the number
            case "REF" | "NOTEREF":
                return lacks_result and target in self._bookmarks
            case "PAGEREF":  # LibreOffice would turn a Roman number into an Arabic one
                saved = "".join(x.text or "" for x in ended.result).strip()
                return (lacks_result or saved.isdigit()) and target in self._bookmarks
        return kind in LIVE_FIELDS

    def _link(self, ended: _Field) -> None:
        self.linked_runs += [run for x in ended.result if (run := x.getparent()) is not None]
