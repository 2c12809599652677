"""An image's descriptions. Only what is listed passes: the rest can hold a picture or a place."""

import re
import struct
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from PIL import ExifTags, Image, TiffImagePlugin

from screennet.documents.images.positions import has_position, names_position

_Tag, _IFD = ExifTags.Base, ExifTags.IFD
_MAIN_TAGS = frozenset(
    _Tag[name]
    for name in (
        *("DocumentName", "ImageDescription", "PageName", "PageNumber", "Artist", "Copyright"),
        *("Make", "Model", "Software", "HostComputer", "DateTime", "Rating", "ImageID"),
        *("XPTitle", "XPComment", "XPAuthor", "XPKeywords", "XPSubject"),
        *("XResolution", "YResolution", "ResolutionUnit", "Orientation"),
    )
)
# The only tags that are neither numbers nor plain text.
_BYTES_TAGS = frozenset(
    {*range(_Tag.XPTitle, _Tag.XPSubject + 1), _Tag.UserComment, _Tag.ExifVersion}
)
_NEVER = frozenset({_IFD.Interop, _IFD.GPSInfo, _Tag.MakerNote})
MOST_NUMBERS = 16
_IPTC_RESOURCE = 0x0404
_IPTC_PREVIEW = 200
# An image in text is base64 or hexadecimal. A few hashes or ids come to less than this.
_ENCODED, MOST_ENCODED = re.compile(r"[A-Za-z0-9+/=]{60,}"), 400
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class Metadata:
    tags: Mapping[int, Any]
    """EXIF's, with each sub-directory as a dictionary."""
    profile: bytes | None
    xmp: bytes | None
    iptc: bytes | None

    @classmethod
    def of(cls, image: Image.Image) -> "Metadata":
        exif, info = image.getexif(), image.info
        tags = _kept(exif, _MAIN_TAGS, None)
        with suppress(Exception):  # a broken directory does not spoil the page
            if inner := _kept(exif.get_ifd(_IFD.Exif), None, _IFD.Exif):
                tags[_IFD.Exif] = inner
        iptc = info.get("photoshop", {}).get(_IPTC_RESOURCE)
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            # Pillow's `info` keeps an earlier frame's values, and it takes IPTC for numbers.
            own = image.tag_v2
            info = {"icc_profile": own.get(_Tag.InterColorProfile), "xmp": own.get(_Tag.XMLPacket)}
            iptc = own._tagdata.get(_Tag.IPTCNAA)
        return cls(
            tags,
            info.get("icc_profile") or None,
            xml_descriptions(info["xmp"]) if isinstance(info.get("xmp"), bytes | str) else None,
            b"".join(_iptc_records(iptc)) if iptc else None,
        )

    @property
    def orientation(self) -> int:
        return int(value) if isinstance(value := self.tags.get(_Tag.Orientation), int) else 1

    @property
    def exif(self) -> bytes:
        """The block that JPEG, WebP, HEIC and AVIF hold, or nothing."""
        exif = Image.Exif()
        exif.update(self.tags)
        return exif.tobytes() if self.tags else b""

    @property
    def options(self) -> dict[str, Any]:
        """As Pillow's `save` takes them."""
        options = {"icc_profile": self.profile, "exif": self.exif, "xmp": self.xmp}
        return {name: value for name, value in options.items() if value}

    @property
    def photoshop_segment(self) -> bytes:
        """IPTC's records as a JPEG's segment, or nothing."""
        if not self.iptc:
            return b""
        head = struct.pack(">4sHHI", b"8BIM", _IPTC_RESOURCE, 0, len(self.iptc))
        body = b"Photoshop 3.0\0" + head + self.iptc + bytes(len(self.iptc) % 2)
        return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body


def is_prose(text: str | bytes) -> bool:
    text = text if isinstance(text, str) else text.decode("latin-1")
    return not _CONTROL.search(text) and sum(map(len, _ENCODED.findall(text))) <= MOST_ENCODED


def is_description(text: str | bytes) -> bool:
    """Say whether a text is free of both encoded data and a position."""
    text = text if isinstance(text, str) else text.decode("latin-1")
    return is_prose(text) and not has_position(text)


def xml_descriptions(packet: bytes | str) -> bytes | None:
    """Return XML without its encoded data and positions, or None if it cannot be parsed."""
    raw = packet if isinstance(packet, bytes) else packet.encode()
    try:
        tree = minidom.parseString(raw.strip(b"\0 \r\n"))
    except (ExpatError, ValueError, LookupError):
        return None
    if tree.doctype:
        return None
    pending: list[Any] = [tree]
    while pending:
        node = pending.pop()
        for attribute in list((node.attributes or {}).values()):
            if names_position(attribute.localName) and attribute.prefix != "xmlns":
                node.removeAttributeNode(attribute)
        for child in list(node.childNodes):
            if child.nodeType == child.ELEMENT_NODE and _is_position_field(child):
                node.removeChild(child)
        pending += [*node.childNodes, *(node.attributes or {}).values()]
        if node.nodeValue and not is_description(node.nodeValue):
            node.nodeValue = ""
    return "".join(node.toxml() for node in tree.childNodes).encode() or None


def _is_position_field(element: Any) -> bool:
    """Some programs write `<field name="GPSLatitude">`."""
    labels = (element.getAttribute(label) for label in ("name", "Name", "key", "id"))
    return any(map(names_position, (element.localName, *labels)))


def _kept(
    tags: Mapping[int, Any], listed: Collection[int] | None, directory: int | None
) -> dict[int, Any]:
    kept = {}
    for tag in tags if listed is None else filter(tags.__contains__, listed):
        with suppress(Exception):  # scanners write tags of the wrong type, which cannot be saved
            value = tags[tag]
            if tag in _NEVER or not _is_descriptive(tag, value):
                continue
            if isinstance(value, str) and not value.isascii():  # Pillow would write "?"
                value = value.encode("latin-1")
            trial = TiffImagePlugin.ImageFileDirectory_v2(group=directory)
            trial[tag] = value
            trial.tobytes()
            kept[tag] = value
    return kept


def _is_descriptive(tag: int, value: object) -> bool:
    if isinstance(value, bytes):
        is_picture = b"\xff\xd8\xff" in value or b"\x89PNG" in value
        return tag in _BYTES_TAGS and not is_picture and not has_position(value.decode("latin-1"))
    if isinstance(value, str):
        return is_description(value)
    return not isinstance(value, tuple) or len(value) <= MOST_NUMBERS


def _iptc_records(data: bytes) -> Iterator[bytes]:
    """Yield the envelope's and the description's records. Longer ones hold an image."""
    start = 0
    while data[start : start + 1] == b"\x1c" and start + 5 <= len(data):
        record, field, length = struct.unpack_from(">BBH", data, start + 1)
        if length >> 15:
            return
        text = data[start + 5 : start + 5 + length].decode("latin-1")
        if record <= 2 and field < _IPTC_PREVIEW and not has_position(text):
            yield data[start : start + 5 + length]
        start += 5 + length
