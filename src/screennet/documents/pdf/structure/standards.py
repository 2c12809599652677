"""Claiming PDF/A and PDF/UA for a copy. A claim is the source's own, and is never made anew."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from importlib.resources import files
from xml.sax.saxutils import escape

from screennet.documents.pdf.structure.file import deflated
from screennet.documents.pdf.structure.resources import Resources
from screennet.documents.pdf.structure.source import Source
from screennet.documents.pdf.structure.syntax import Entries, Indirect, string_of, text_of

_NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "pdf": "http://ns.adobe.com/pdf/1.3/",
    "pdfaid": "http://www.aiim.org/pdfa/ns/id/",
    "pdfuaid": "http://www.aiim.org/pdfua/ns/id/",
    **{f"pdfa{x}": f"http://www.aiim.org/pdfa/ns/{x.lower()}#" for x in ("Schema", "Property")},
    "pdfaExtension": "http://www.aiim.org/pdfa/ns/extension/",
}
_IN_ANY_LANGUAGE = '<rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt>'
_PROPERTIES = {
    "Title": ("dc:title", _IN_ANY_LANGUAGE),
    "Author": ("dc:creator", "<rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq>"),
    "Subject": ("dc:description", _IN_ANY_LANGUAGE),
    "Keywords": ("pdf:Keywords", "{}"),
    "Creator": ("xmp:CreatorTool", "{}"),
    "Producer": ("pdf:Producer", "{}"),
}
_DATES = {"CreationDate": "xmp:CreateDate", "ModDate": "xmp:ModifyDate"}
_DATE = re.compile(r"D:(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?:(Z).*|([-+]\d\d)'(\d\d)'?)?")
_NOT_IN_XML = re.compile("[\0-\x1f\ufffe\uffff]")
# PDF/A before part 4 must be told what PDF/UA's claim means.
_UA_SCHEMA = (
    '<rdf:Bag><rdf:li rdf:parseType="Resource"><pdfaSchema:schema>PDF/UA</pdfaSchema:schema>'
    f"<pdfaSchema:namespaceURI>{_NAMESPACES['pdfuaid']}</pdfaSchema:namespaceURI>"
    "<pdfaSchema:prefix>pdfuaid</pdfaSchema:prefix><pdfaSchema:property><rdf:Seq>"
    '<rdf:li rdf:parseType="Resource"><pdfaProperty:name>part</pdfaProperty:name>'
    "<pdfaProperty:valueType>Integer</pdfaProperty:valueType>"
    "<pdfaProperty:category>internal</pdfaProperty:category>"
    "<pdfaProperty:description>Part of ISO 14289</pdfaProperty:description>"
    "</rdf:li></rdf:Seq></pdfaSchema:property></rdf:li></rdf:Bag>"
)


@dataclass(frozen=True)
class Claims:
    archival: int = 0
    """The part of PDF/A, or 0."""
    level: str = ""
    accessible: int = 0
    """The part of PDF/UA, or 0."""
    title: str = ""
    """PDF/UA asks for one here, and not among the usual descriptions."""

    @classmethod
    def of(cls, source: Source) -> "Claims":
        packet = source.decoded(source.catalogue.get("Metadata")).decode(errors="replace")

        def stated(name: str, pattern: str) -> str:
            found = re.search(rf"""{name}(?:\s*=\s*["']|(?:\s[^>]*)?>)\s*({pattern})""", packet)
            return found[1] if found else ""

        title = stated("<dc:title>\\s*<rdf:Alt>\\s*<rdf:li", "[^<]*")
        return cls(
            int(stated("pdfaid:part", "[1-4]") or 0),
            stated("pdfaid:conformance", "[ABU]"),
            int(stated("pdfuaid:part", "[12]") or 0),
            unescape(title),
        )


def metadata(claims: Claims, descriptions: Entries) -> Indirect:
    """Write XMP that says just what the descriptions do. They lose what XMP cannot say."""
    stated = list(_described(descriptions))
    if claims.archival:
        stated.append(("pdfaid:part", str(claims.archival)))
        is_2020 = claims.archival == 4
        stated.append(("pdfaid:rev", "2020") if is_2020 else ("pdfaid:conformance", claims.level))
    if claims.accessible:
        stated.append(("pdfuaid:part", str(claims.accessible)))
        stated += [("pdfaExtension:schemas", _UA_SCHEMA)] if claims.archival else []
    spaces = "".join(f' xmlns:{prefix}="{address}"' for prefix, address in _NAMESPACES.items())
    packet = (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about=""{spaces}>'
        f"{''.join(f'<{name}>{value}</{name}>' for name, value in stated)}"
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    )
    return Indirect({"Type": "Metadata", "Subtype": "XML"}, packet.encode())


def _described(descriptions: Entries) -> Iterator[tuple[str, str]]:
    for key, (name, form) in _PROPERTIES.items():
        text = _NOT_IN_XML.sub(" ", text_of(descriptions.pop(key, None))).strip()
        if text:
            descriptions[key] = string_of(text)
            yield name, form.format(escape(text))
    for key, name in _DATES.items():
        if date := _DATE.fullmatch(text_of(descriptions.pop(key, None))):
            descriptions[key] = date[0].encode()
            zone = f"{date[8]}:{date[9]}" if date[8] else date[7] or ""
            yield name, date.expand(r"\1-\2-\3T\4:\5:\6") + zone


def output_intents(source: Source, resources: Resources, kinds: set[str]) -> list[Entries]:
    """They say what device colours mean, so some viewers draw by them."""
    intents, profiles = [], dict[bytes, Indirect]()
    for entries in map(source.entries, source.items(source.catalogue.get("OutputIntents"))):
        profile, kind = entries.get("DestOutputProfile"), source.name(entries.get("S"))
        if kind in kinds and source.is_stream(profile):
            copy = resources.copy("ColorSpace", profile)
            intents.append(_intent(kind, profiles.setdefault(copy.data, copy)))
    return intents


def srgb_intent() -> Entries:
    """Pillow's profile is of a version that PDF/A-1 forbids, and has the time in it."""
    profile = (files("pikepdf") / "pdfa" / "data" / "sRGB.icc").read_bytes()
    return _intent("GTS_PDFA1", deflated({"N": 3}, profile))


def _intent(kind: str, profile: Indirect) -> Entries:
    named = {"OutputConditionIdentifier": b"Custom", "Info": b"As in the profile"}
    return {"Type": "OutputIntent", "S": kind, **named, "DestOutputProfile": profile}
