"""Copying what a content draws with. Each kind of object keeps only the entries listed here."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from screennet.documents.pdf.structure.drawings import Drawing
from screennet.documents.pdf.structure.file import deflated
from screennet.documents.pdf.structure.fonts import Fonts
from screennet.documents.pdf.structure.source import DEEPEST, Source, UnfitError
from screennet.documents.pdf.structure.syntax import Entries, Indirect, Reference, Value

Made = TypeVar("Made")

# The entries that hold only names and numbers.
_PLAIN = {
    "ExtGState": "LW LC LJ ML D RI OP op OPM FL SM SA BM CA ca AIS TK UseBlackPtComp",
    "Mask": "Type S BC",
    "Group": "Type S I K",
    "Function": "FunctionType Domain Range Size BitsPerSample Order Encode Decode C0 C1 N Bounds",
    "ColorSpace": "N Range WhitePoint BlackPoint Gamma Matrix Subtype Components",
    "Shading": "ShadingType Background BBox AntiAlias Domain Matrix Coords Extend Decode "
    "BitsPerCoordinate BitsPerComponent BitsPerFlag VerticesPerRow",
    "Pattern": "PatternType PaintType TilingType BBox XStep YStep Matrix",
    "XObject": "Type Subtype BBox Matrix Width Height BitsPerComponent Intent ImageMask Decode "
    "Interpolate Matte",
}
# The entries that hold other objects, and the kinds of those.
_NESTED = {
    "ExtGState": {"SMask": "Mask"}
    | dict.fromkeys(("TR", "TR2", "BG", "BG2", "UCR", "UCR2"), "Function"),
    "Mask": {"G": "XObject", "TR": "Function"},
    "Group": {"CS": "ColorSpace"},
    "Function": {"Functions": "Function"},
    "ColorSpace": dict.fromkeys(("Alternate", "Process", "ColorSpace"), "ColorSpace"),
    "Shading": {"ColorSpace": "ColorSpace", "Function": "Function"},
    "Pattern": {"Shading": "Shading", "ExtGState": "ExtGState"},
    "XObject": {"Group": "Group", "ColorSpace": "ColorSpace"}
    | dict.fromkeys(("SMask", "Mask"), "XObject"),
}
_DEFAULT_SPACES = ("DefaultGray", "DefaultRGB", "DefaultCMYK")
# JFIF's and Adobe's segments say how to read the colours. These others hold notes and thumbnails.
_JPEG_NOTES = {*range(0xE1, 0xEE), 0xEF, 0xFE}
_JPEG_SEGMENT = re.compile(rb"\xff+([^\xda\xff])(..)", re.DOTALL)


class Resources:
    def __init__(self, source: Source) -> None:
        self._source, self._depth = source, 0
        self._copies: dict[tuple[str, Reference], Value] = {}
        self.fonts = Fonts(source)
        self.page_resources: Value = None
        """Those of the page being added, which serve any drawing that has none of its own."""

    def named(
        self, used: Mapping[str, Mapping[str, Value]], codes: Mapping[str, Collection[bytes]]
    ) -> Entries:
        """Return a resource dictionary. `codes` has those that are shown, by their font's name."""
        return {
            kind: {
                name: self.font(x, codes.get(name, ())) if kind == "Font" else self.copy(kind, x)
                for name, x in objects.items()
            }
            for kind, objects in used.items()
            if objects
        }

    def font(self, font: Value, codes: Collection[bytes]) -> Indirect:
        return self._deeper(lambda: self.fonts.use(font, codes, self.drawing))

    def copy(self, kind: str, value: Value) -> Value:
        if not isinstance(value, Reference):
            return self._deeper(lambda: self._copied(kind, value))
        if (kind, value) not in self._copies:
            made = self._deeper(lambda: self._copied(kind, value))
            self._copies[kind, value] = Indirect(made) if isinstance(made, dict | list) else made
        return self._copies[kind, value]

    def entries(self, kind: str, value: Value) -> Entries:
        entries = self._source.entries(value)
        if "OC" in entries or (kind == "ExtGState" and "Font" in entries):
            raise UnfitError("a resource is in a layer, or sets a font")
        nested = {k: self.copy(x, entries[k]) for k, x in _NESTED[kind].items() if k in entries}
        return self._source.picked(value, _PLAIN[kind].split()) | nested

    def drawing(self, content: bytes, resources: Value) -> tuple[bytes, Entries]:
        """Return a content, cleaned, and just the resources that it names."""
        source, drawing = self._source, Drawing.of(content)
        offered = source.entries(resources or self.page_resources)
        names = drawing.names | {
            "ColorSpace": [*drawing.names.get("ColorSpace", ()), *_DEFAULT_SPACES]
        }
        used = {}
        for kind, wanted in names.items():
            objects = source.entries(offered.get(kind))
            used[kind] = {name: objects[name] for name in wanted if name in objects}
        fonts = used.get("Font", {})
        if drawing.strings and not fonts:
            raise UnfitError("a drawing shows text in a font that it does not name")
        codes = {name: self.fonts.codes_in(x, drawing.strings) for name, x in fonts.items()}
        content = drawing.content
        for name, font in fonts.items():
            if len(fonts) > 1 and self.fonts.is_by_first_use(font):
                raise UnfitError("a drawing's strings may be in any of its fonts")
            if new := self.fonts.new_codes(font, codes[name]):
                content = drawing.with_codes(new)
        return content, self.named(used, codes)

    def _deeper(self, make: Callable[[], Made]) -> Made:
        if self._depth > DEEPEST // 4:
            raise UnfitError("resources are made of each other")
        self._depth += 1
        try:
            return make()
        finally:
            self._depth -= 1

    def _copied(self, kind: str, value: Value) -> Value:
        source, found = self._source, self._source.get(value)
        if isinstance(found, list):
            return (
                self._space(found) if kind == "ColorSpace" else [self.copy(kind, x) for x in found]
            )
        if not isinstance(found, dict):
            return source.plain(found)
        entries = self.entries(kind, found)
        if kind == "ColorSpace" and (inks := source.entries(found.get("Colorants"))):
            entries["Colorants"] = {name: self.copy(kind, x) for name, x in inks.items()}
        if not source.is_stream(value):
            return entries
        if entries.get("Subtype") == "Image":
            return self._image(entries, value)
        data = source.decoded(value)
        if kind in ("XObject", "Pattern"):
            data, entries["Resources"] = self.drawing(data, found.get("Resources"))
        elif entries.get("FunctionType") == 4:
            data = re.sub(rb"%[^\r\n]*", b"", data)
        return deflated(entries, data)

    def _space(self, items: list[Value]) -> list[Value]:
        source = self._source
        family = source.name(items[0]) if items else ""
        if family in ("Indexed", "I") and len(items) == 4:
            table = source.decoded(items[3]) or source.get(items[3])
            table = table if isinstance(table, bytes) else b""
            return [family, self.copy("ColorSpace", items[1]), source.integer(items[2]), table]
        if family in ("Separation", "DeviceN"):
            kinds = ["ColorSpace", "Function", "ColorSpace"]
            return [family, *map(source.plain, items[1:2]), *map(self.copy, kinds, items[2:])]
        return [family, *(self.copy("ColorSpace", x) for x in items[1:2])]

    def _image(self, entries: Entries, image: Reference) -> Indirect:
        source = self._source
        filters = list(map(source.name, source.one_or_more(source.entries(image).get("Filter"))))
        if filters == ["DCTDecode"]:
            settings = source.one_or_more(source.entries(image).get("DecodeParms"))
            entries["DecodeParms"] = source.picked([*settings, None][0], ["ColorTransform"]) or None
            return Indirect(entries | {"Filter": "DCTDecode"}, _bare_jpeg(source.raw(image)))
        if "JPXDecode" in filters:
            raise UnfitError("a JPEG 2000 file may hold more than its picture")
        return deflated(entries, source.decoded(image))


def _bare_jpeg(jpeg: bytes) -> bytes:
    kept, place = [jpeg[:2]], 2
    while segment := _JPEG_SEGMENT.match(jpeg, place):
        end = segment.start(2) + max(2, int.from_bytes(segment[2]))
        if segment[1][0] not in _JPEG_NOTES:
            kept.append(jpeg[place:end])
        place = end
    picture, marker, _ = jpeg[place:].partition(b"\xff\xd9")
    return b"".join([*kept, picture, marker])
