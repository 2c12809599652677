"""A copy's tags: those of the source whose content the copy has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from screennet.documents.pdf.structure.source import DEEPEST, Source
from screennet.documents.pdf.structure.syntax import Entries, Indirect, Reference, Value, text_of
from screennet.documents.pdf.structure.tag_tree import Element, Marked
from screennet.documents.pdf.withheld import Secrets

_OWNERS = ("Layout", "List", "Table", "PrintField")
_ATTRIBUTES = (
    "O Placement WritingMode BackgroundColor BorderColor BorderStyle BorderThickness Padding Color "
    "SpaceBefore SpaceAfter StartIndent EndIndent TextIndent TextAlign BBox Width Height "
    "BlockAlign InlineAlign TBorderStyle TPadding BaselineShift LineHeight TextPosition "
    "TextDecorationColor TextDecorationThickness TextDecorationType RubyAlign RubyPosition "
    "GlyphOrientationVertical ColumnCount ColumnGap ColumnWidths ListNumbering ContinuedList "
    "Role checked Checked RowSpan ColSpan Scope"
)
_WORDINGS = ("Alt", "ActualText", "E", "T")
# Their descriptions are not the words on the page. Any other tag's must be.
_DESCRIBED = {"Figure", "Formula", "Table", "Link", "Form", "Annot"}
_ORDERED = {"H1", "H2", "H3", "H4", "H5", "TBody", "TR"}
_CELLS = ("TD", "TH")
_STANDARD = (
    "Document Part Art Sect Div BlockQuote Caption TOC TOCI Index NonStruct Private P H L LI Lbl "
    "LBody Table TR TH TD THead TBody TFoot Span Quote Note Reference BibEntry Code Link Annot "
    "Ruby RB RT RP Warichu WT WP Figure Formula Form H1 H2 H3 H4 H5 H6"
)
# The nearest of those to each kind that PDF 2.0 added.
_NEWER = {"DocumentFragment": "Part", "Aside": "Sect", "Title": "P", "FENote": "Note"}
_NEWER |= dict.fromkeys(("Sub", "Em", "Strong"), "Span")


@dataclass(frozen=True)
class CopiedPage:
    number: int
    """In the source, from 0."""
    copy: Indirect


@dataclass
class Contents:
    """Where a copy has what the source's tags point to."""

    marked: dict[Marked, list[tuple[CopiedPage, Indirect, int]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """The page, then the page or form that has the content, and its MCID there."""
    annotations: dict[Reference, tuple[CopiedPage, Indirect]] = field(default_factory=dict)
    partly_hidden: set[Marked] = field(default_factory=set)


@dataclass(slots=True)
class _Kept:
    """What the copy has of an element's content."""

    pages: set[int] = field(default_factory=set)
    has_lost: bool = False


class Tags:
    def __init__(self, source: Source, contents: Contents, secrets: Secrets) -> None:
        self._source, self._contents, self._secrets = source, contents, secrets
        self._parents: dict[Indirect, dict[int, Indirect] | Indirect] = {}
        self._ids: dict[bytes, bytes] = {}
        self._identified: dict[bytes, Indirect] = {}
        self._roles: Entries = {}
        self._classes: Entries = {}
        self._kinds: dict[str, tuple[str, str]] = {}
        self._standard, self._known = set(_STANDARD.split()), _ATTRIBUTES.split()
        self._root: Entries = {}
        self.has_lost_elements = False
        """Whether a tag that other tags depend on, or an annotation's, is gone."""
        self.has_withheld = False
        """Whether a description was left out for what it might tell."""

    def copy(self, tree: Element) -> Indirect | None:
        self._root, root = tree.entries, Indirect({"Type": "StructTreeRoot"})
        root.value["K"], kept = self._kids(tree, root)
        if not kept.pages:
            return None
        numbered: list[Value] = []
        for key, (owner, parents) in enumerate(self._parents.items()):
            if isinstance(parents, Indirect):
                owner.value["StructParent"] = key
                numbered += key, parents
            else:
                owner.value["StructParents"] = key
                numbered += key, Indirect([parents.get(n) for n in range(max(parents) + 1)])
        names = [x for pair in sorted(self._identified.items()) for x in pair]
        root.value |= {
            "ParentTree": Indirect({"Nums": numbered}),
            "ParentTreeNextKey": len(self._parents),
            "RoleMap": self._roles or None,
            "ClassMap": self._classes or None,
            "IDTree": Indirect({"Names": names}) if names else None,
        }
        return root

    def _kids(self, element: Element, copy: Indirect) -> tuple[list[Value], _Kept]:
        contents, kids, kept = self._contents, list[Value](), _Kept()
        for kid in element.kids:
            if isinstance(kid, Element):
                child, own = self._element(kid, copy)
                kept.pages |= own.pages
                kept.has_lost |= own.has_lost
                if child:
                    kids.append(child)
            elif isinstance(kid, Marked):
                places = contents.marked.get(kid, ())
                kept.has_lost |= not places or kid in contents.partly_hidden
                for page, owner, mcid in places:
                    kept.pages.add(page.number)
                    kids.append(self._reference_to(copy, page.copy, owner, mcid))
            elif kid in contents.annotations:
                page, annotation = contents.annotations[kid]
                kept.pages.add(page.number)
                self._parents.setdefault(annotation, copy)
                kids.append({"Type": "OBJR", "Obj": annotation, "Pg": page.copy})
            else:
                kept.has_lost = self.has_lost_elements = True
        return kids, kept

    def _reference_to(self, parent: Indirect, page: Indirect, owner: Indirect, mcid: int) -> Value:
        parents = self._parents.setdefault(owner, {})
        if isinstance(parents, dict):
            parents[mcid] = parent
        if owner is page and parent.value.setdefault("Pg", page) is page:
            return mcid
        return {"Type": "MCR", "Pg": page, "Stm": None if owner is page else owner, "MCID": mcid}

    def _element(self, element: Element, parent: Indirect) -> tuple[Indirect | None, _Kept]:
        entries, (name, kind) = element.entries, self._kind_of(element)
        copy = Indirect({"S": name, "P": parent})
        kids, kept = self._kids(element, copy)
        # An empty cell holds the others in their columns, and an empty heading in their levels.
        holds_place = kind in _CELLS or (kind in _ORDERED and not kept.has_lost)
        if not kept.pages and not holds_place:
            self.has_lost_elements |= kind in _ORDERED
            return None, kept
        if name not in self._standard:
            self._roles[name] = kind
        copy.value["K"] = _one_or_more(kids)
        for key, value in entries.items():
            if key in _WORDINGS and kept.pages:
                is_free = key == "E" or (key != "T" and kind in _DESCRIBED)
                copy.value[key] = self._wording(value, kept, is_free=is_free, is_missed=key != "T")
            elif key == "A":
                copy.value[key] = self._attributes(value, kept)
            elif key == "C":
                copy.value[key] = _one_or_more(list(self._classes_in(value)))
            elif key == "Lang":
                copy.value[key] = self._source.language(value)
            elif key == "ID" and kept.pages:
                copy.value[key] = self._id_of(value)
                self._identified[copy.value[key]] = copy
        return copy, kept

    def _kind_of(self, element: Element) -> tuple[str, str]:
        """Return its name, and the standard one that it stands for."""
        source = self._source
        name = source.name(element.entries["S"])
        if name not in self._kinds:
            roles, kind = _NEWER | source.entries(self._root.get("RoleMap")), name
            for _ in range(DEEPEST):
                kind = kind if kind in self._standard else source.name(roles.get(kind))
            kind = kind or "NonStruct"
            is_told = not name or (name != kind and self._secrets.are_in(text_of(name)))
            self._kinds[name] = kind if is_told else name, kind
        return self._kinds[name]

    def _wording(
        self, value: Value, kept: _Kept, *, is_free: bool, is_missed: bool = True
    ) -> bytes | None:
        found, secrets = self._source.get(value), self._secrets
        if not isinstance(found, bytes):
            return None
        text = text_of(found)
        # An element that lost anything may be described by just that.
        is_safe = not kept.has_lost and not any(secrets.are_in(text, x) for x in kept.pages)
        if not any(map(str.isalnum, text)) or (is_safe and (is_free or secrets.shows(text))):
            return found
        self.has_withheld |= is_missed
        return None

    def _attributes(self, value: Value, kept: _Kept | None) -> Value:
        source, found = self._source, []
        for entries in map(source.entries, source.one_or_more(value)):
            if source.name(entries.get("O")) in _OWNERS:
                own = source.picked(entries, (x for x in entries if x in self._known))
                if "Headers" in entries:
                    own["Headers"] = list(map(self._id_of, source.items(entries["Headers"])))
                for key in ("Summary", "Desc"):
                    if key in entries and kept and kept.pages:
                        own[key] = self._wording(entries[key], kept, is_free=True)
                found.append(own)
        return _one_or_more(found)

    def _classes_in(self, value: Value) -> Iterator[str]:
        source = self._source
        defined = source.entries(self._root.get("ClassMap"))
        for name in map(source.name, source.one_or_more(value)):
            if name in defined and name not in self._classes:
                is_told = self._secrets.are_in(text_of(name))
                self._classes[name] = None if is_told else self._attributes(defined[name], None)
            if self._classes.get(name):
                yield name

    def _id_of(self, value: Value) -> bytes:
        """The source's own are often made of a heading's words."""
        old = self._source.get(value)
        return self._ids.setdefault(old if isinstance(old, bytes) else b"", b"%d" % len(self._ids))


def _one_or_more(items: list[Value]) -> Value:
    return items[0] if len(items) == 1 else items or None
