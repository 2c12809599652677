"""The ZIP archive of XML parts that a modern Office file is."""

import posixpath
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from lxml import etree

from screennet.documents.blame import damaged
from screennet.documents.office.refusals import protected
from screennet.documents.office.trees import Element, name_of, named, remove
from screennet.errors import TooLargeError

# XML takes about ten times its size in memory, here and again in LibreOffice.
MOST_XML_BYTES, MOST_BYTES, MOST_PARTS = 100 * 10**6, 2 * 10**9, 50_000
_ODF_MANIFEST = "META-INF/manifest.xml"
_IS_ENCRYPTED = 1  # one of a member's flags


class Package:
    """Changes to `parts`, its parsed XML, are in the archive that `save` writes."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        members = archive.infolist()
        _check_size(members)
        self.names = dict.fromkeys(member.filename for member in members if not member.is_dir())
        if any(member.flag_bits & _IS_ENCRYPTED for member in members) or (
            _ODF_MANIFEST in self.names and b"encryption-data" in archive.read(_ODF_MANIFEST)
        ):
            raise protected()
        self.parts = {
            name: self._parse(name)
            for name in self.names
            if _is_xml(name) and archive.getinfo(name).file_size
        }

    def roots(self, *names: str) -> list[Element]:
        """List the parts whose outermost element has one of these names."""
        return [root for root in self.parts.values() if name_of(root) in names]

    def related(self, name: str, kind: str) -> list[Element]:
        """List the parts of one kind that a part of an Office Open XML file refers to."""
        folder, file = posixpath.split(name)
        targets = (
            posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            for link in self.parts.get(f"{folder}/_rels/{file}.rels", ())
            if link.get("Type", "").endswith(f"/{kind}")
        )
        return [self.parts[target] for target in targets if target in self.parts]

    def saved_at(self) -> datetime | None:
        """Return when the file says that it was last saved, or else made."""
        properties = self.roots("coreProperties", "document-meta")
        for name in ("modified", "date", "created", "creation-date"):
            for element in (x for root in properties for x in named(root, name)):
                with suppress(ValueError):
                    return datetime.fromisoformat(element.text or "").replace(tzinfo=None)
        return None

    def forget_template(self) -> None:
        """LibreOffice would search for an OpenDocument file's, which can take minutes."""
        for template in (
            x for root in self.roots("document-meta") for x in named(root, "template")
        ):
            remove(template)

    def save(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as saved:
            for name in self.names:
                if name in self.parts:
                    xml = etree.tostring(self.parts[name], encoding="UTF-8", xml_declaration=True)
                    saved.writestr(name, xml)
                else:
                    with self._archive.open(name) as content, saved.open(name, "w") as copy:
                        shutil.copyfileobj(content, copy)

    def _parse(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, huge_tree=True)
        with self._archive.open(name) as content:
            return etree.parse(content, parser).getroot()


@contextmanager
def open_package(path: Path) -> Iterator[Package]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield Package(archive)
    # The last is for an unknown compression.
    except (zipfile.BadZipFile, EOFError, NotImplementedError) as error:
        raise damaged(f"damaged or truncated: {error}") from error


def _is_xml(name: str) -> bool:
    """Other programs keep their own data in customXml, and it need not be well-formed."""
    return name.lower().endswith((".xml", ".rels")) and not name.startswith("customXml/item")


def _check_size(members: list[zipfile.ZipInfo]) -> None:
    """No member is read past the size that it states."""
    xml_bytes = sum(member.file_size for member in members if _is_xml(member.filename))
    for amount, most, limit in (
        (xml_bytes, MOST_XML_BYTES, f"{MOST_XML_BYTES // 10**6} MB of text and cells"),
        (sum(member.file_size for member in members), MOST_BYTES, f"{MOST_BYTES // 10**9} GB"),
        (len(members), MOST_PARTS, f"{MOST_PARTS:,} parts"),
    ):
        if amount > most:
            raise TooLargeError(
                f"unpacks to over the limit of {limit}; split it, or export it to PDF"
            )
