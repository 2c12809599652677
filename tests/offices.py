"""Small Office files, written as XML, and what their PDFs hold."""

import io
import re
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pikepdf
import pymupdf
import pytest
from PIL import Image

from screennet.documents.office.confinement import can_confine
from screennet.documents.office.conversion import convert
from servers import has

needs_libreoffice = pytest.mark.skipif(not has("soffice"), reason="LibreOffice is not installed")
needs_landlock = pytest.mark.skipif(not can_confine(), reason="the older formats need Landlock")

SAVED = "2019-03-04T05:06:07"
_OOXML = "http://schemas.openxmlformats.org"
_RELATION = f"{_OOXML}/officeDocument/2006/relationships"
OOXML_NAMES = (
    f'xmlns:w="{_OOXML}/wordprocessingml/2006/main" xmlns:r="{_RELATION}" '
    f'xmlns:a="{_OOXML}/drawingml/2006/main" xmlns:p="{_OOXML}/presentationml/2006/main" '
    f'xmlns:wp="{_OOXML}/drawingml/2006/wordprocessingDrawing" '
    f'xmlns:xdr="{_OOXML}/drawingml/2006/spreadsheetDrawing" '
    f'xmlns:pic="{_OOXML}/drawingml/2006/picture" xmlns:m="{_OOXML}/officeDocument/2006/math" '
    f'xmlns:v="urn:schemas-microsoft-com:vml" xmlns="{_OOXML}/spreadsheetml/2006/main"'
)
_DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
ODF_NAMES = " ".join(
    [
        *(
            f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
            for name in ("office", "text", "table", "style", "presentation", "script")
        ),
        'xmlns:draw="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"',
        'xmlns:svg="urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"',
        'xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2"',
        'xmlns:loext="urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0"',
        'xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:dom="http://www.w3.org/2001/xml-events"',
        f'xmlns:ooo="http://openoffice.org/2004/office" {_DC} office:version="1.2"',
    ]
)


def archive(path, parts):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return path


def xml(root, content, attributes=""):
    return f"<{root} {OOXML_NAMES} {attributes}>{content}</{root}>"


def relations(*links):
    """Each link is an id, a kind and a target."""
    listed = "".join(
        f'<Relationship Id="{name}" Type="{_RELATION}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if ":" in target else "/>")
        for name, kind, target in links
    )
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{listed}</Relationships>'


def _ooxml(path, main, kind, parts, title):
    types = (
        f'<Types xmlns="{_OOXML}/package/2006/content-types">'
        '<Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/{main}" ContentType="application/vnd.{kind}.main+xml"/></Types>'
    )
    core = (
        f'<cp:coreProperties xmlns:cp="{_OOXML}/package/2006/metadata/core-properties" {_DC} '
        f'xmlns:dcterms="http://purl.org/dc/terms/"><dc:title>{title}</dc:title>'
        f"<dcterms:modified>{SAVED}Z</dcterms:modified></cp:coreProperties>"
    )
    top = relations(("main", "officeDocument", main), ("core", "core", "docProps/core.xml"))
    top = top.replace(
        f"{_RELATION}/core", f"{_OOXML}/package/2006/relationships/metadata/core-properties"
    )
    about = {"[Content_Types].xml": types, "_rels/.rels": top, "docProps/core.xml": core}
    return archive(path, about | parts)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text} </w:t></w:r>'


def paragraph(*content, properties=""):
    runs = "".join(x if x.startswith("<") else run(x) for x in content)
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"


BY = 'w:id="1" w:author="SECRETauthor" w:date="2019-01-01T00:00:00Z"'
VANISH = "<w:vanish/>"


def deleted(text):
    return f"<w:del {BY}><w:r><w:delText>{text}</w:delText></w:r></w:del>"


def field(instruction, result=""):
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    if not instruction.startswith("<"):
        instruction = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    if result:
        result = mark("separate") + (result if result.startswith("<") else run(result))
    return mark("begin") + instruction + result + mark("end")


def cell(at, text):
    return f'<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>'


def style(name, family, properties, parent=""):
    return (
        f'<style:style style:name="{name}" style:family="{family}" '
        f'style:parent-style-name="{parent}">{properties}</style:style>'
    )


def docx(path, body, *, links=(), title="", kind=None, **parts):
    """`parts` are the contents of its `styles`, `header`, `footnotes` and so on."""
    margins = {"header": "w:hdr", "footer": "w:ftr"}
    section = "".join(
        f'<w:{x}Reference w:type="default" r:id="{x}"/>' for x in margins if x in parts
    )
    files = {
        "word/document.xml": xml(
            "w:document", f"<w:body>{body}<w:sectPr>{section}</w:sectPr></w:body>"
        ),
        "word/_rels/document.xml.rels": relations(*links, *((x, x, f"{x}.xml") for x in parts)),
    }
    for name, content in parts.items():
        files[f"word/{name}.xml"] = xml(margins.get(name, f"w:{name}"), content)
    kind = kind or "openxmlformats-officedocument.wordprocessingml.document"
    return _ooxml(path, "word/document.xml", kind, files, title)


def xlsx(path, sheets, *, workbook="", parts=None, kind=None):
    """`sheets` are the contents by name. Those whose names start with SECRET are hidden."""
    listed = "".join(
        f'<sheet name="{name}" sheetId="{n}" r:id="s{n}" '
        f'state="{"hidden" if name.startswith("SECRET") else "visible"}"/>'
        for n, name in enumerate(sheets, 1)
    )
    numbers = range(1, len(sheets) + 1)
    files = {
        "xl/workbook.xml": xml("workbook", f"<sheets>{listed}</sheets>{workbook}"),
        "xl/_rels/workbook.xml.rels": relations(
            *((f"s{n}", "worksheet", f"sheet{n}.xml") for n in numbers)
        ),
    }
    for number, content in enumerate(sheets.values(), 1):
        files[f"xl/sheet{number}.xml"] = xml("worksheet", content)
    kind = kind or "openxmlformats-officedocument.spreadsheetml.sheet"
    return _ooxml(path, "xl/workbook.xml", kind, files | (parts or {}), "")


def text_box(content, *, top=0, attributes="", placeholder=""):
    runs = content if content.startswith("<") else f"<a:r><a:t>{content}</a:t></a:r>"
    return (
        f'<p:sp><p:nvSpPr><p:cNvPr id="{top + 2}" name="" {attributes}/><p:cNvSpPr/>'
        f"<p:nvPr>{placeholder}</p:nvPr></p:nvSpPr><p:spPr>{place(top)}</p:spPr>"
        f"<p:txBody><a:bodyPr/><a:p>{runs}</a:p></p:txBody></p:sp>"
    )


def place(top=0):
    return (
        f'<a:xfrm><a:off x="0" y="{top * 500_000}"/><a:ext cx="4000000" cy="500000"/></a:xfrm>'
        '<a:prstGeom prst="rect"/>'
    )


def pptx(path, slides, *, hidden=(), links=(), notes="", title="", kind=None):
    def shapes(content):
        return f"<p:cSld><p:spTree>{content}</p:spTree></p:cSld>"

    numbers = range(1, len(slides) + 1)
    listed = "".join(f'<p:sldId id="{255 + n}" r:id="s{n}"/>' for n in numbers)
    files = {
        "ppt/presentation.xml": xml(
            "p:presentation",
            f'<p:sldIdLst>{listed}</p:sldIdLst><p:sldSz cx="5000000" cy="4000000"/>',
        ),
        "ppt/_rels/presentation.xml.rels": relations(
            *((f"s{n}", "slide", f"slide{n}.xml") for n in numbers)
        ),
        "ppt/master.xml": xml("p:sldMaster", shapes("")),
        "ppt/layout.xml": xml("p:sldLayout", shapes("")),
        "ppt/_rels/layout.xml.rels": relations(("master", "slideMaster", "master.xml")),
        "ppt/notes.xml": xml("p:notes", shapes(text_box(notes, placeholder='<p:ph type="body"/>'))),
    }
    for number, content in enumerate(slides, 1):
        shown = f'show="{int(number not in hidden)}"'
        files[f"ppt/slide{number}.xml"] = xml("p:sld", shapes(content), shown)
        files[f"ppt/_rels/slide{number}.xml.rels"] = relations(
            ("layout", "slideLayout", "layout.xml"), ("notes", "notesSlide", "notes.xml"), *links
        )
    kind = kind or "openxmlformats-officedocument.presentationml.presentation"
    return _ooxml(path, "ppt/presentation.xml", kind, files, title)


def odf(path, body, *, styles="", shared="", masters="", scripts="", parts=None):
    """`styles` are the content's own, and `shared` are the named ones."""
    kinds = {"t": "text", "s": "spreadsheet", "p": "presentation", "g": "drawing"}
    kind = kinds[path.suffix[-1]]
    media = f"application/vnd.oasis.opendocument.{kind.replace('drawing', 'graphics')}"
    media += "-template" * path.suffix.startswith(".ot")

    def part(name, content):
        return f"<office:document-{name} {ODF_NAMES}>{content}</office:document-{name}>"

    files = {
        "content.xml": part(
            "content",
            f"<office:scripts>{scripts}</office:scripts>"
            f"<office:automatic-styles>{styles}</office:automatic-styles>"
            f"<office:body><office:{kind}>{body}</office:{kind}></office:body>",
        ),
        "styles.xml": part(
            "styles",
            f"<office:styles>{shared}</office:styles>"
            f"<office:master-styles>{masters}</office:master-styles>",
        ),
        "meta.xml": part("meta", f"<office:meta><dc:date>{SAVED}</dc:date></office:meta>"),
    } | (parts or {})
    entries = "".join(
        f'<manifest:file-entry manifest:full-path="{name}" manifest:media-type="{content}"/>'
        for name, content in ({"/": media} | dict.fromkeys(files, "text/xml")).items()
    )
    manifest = (
        '<manifest:manifest xmlns:manifest="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0" '
        f'manifest:version="1.2">{entries}</manifest:manifest>'
    )
    return archive(path, {"mimetype": media, "META-INF/manifest.xml": manifest} | files)


def saved_as(path, ending):
    """Have LibreOffice convert a file with its usual settings, and return the new file."""
    folder = path.parent / "by-libreoffice"
    command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", ending, "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return folder / f"{path.stem}.{ending}"


def with_replaced(path, old, new):
    """Change an OpenDocument file's content where `old` last stands."""
    with zipfile.ZipFile(path) as file:
        parts = {name: file.read(name) for name in file.namelist()}
    before, _, after = parts["content.xml"].decode().rpartition(old)
    assert before
    return archive(path, parts | {"content.xml": before + new + after})


def shown_in(pdf):
    with pymupdf.open(stream=pdf) as document:
        return " ".join(word for page in document for word in page.get_text().split())


def everything_in(pdf):
    """Return the pages' text, and every string in the tags, bookmarks, links and properties."""

    def strings(value):
        if isinstance(value, pikepdf.String):
            yield str(value)
        elif isinstance(value, pikepdf.Array | pikepdf.Dictionary):
            items = value if isinstance(value, pikepdf.Array) else (x for _, x in value.items())
            for item in items:
                if not getattr(item, "is_indirect", False):
                    yield from strings(item)

    with pikepdf.open(io.BytesIO(pdf)) as document:
        found = [text for value in document.objects for text in strings(value)]
    return " ".join([shown_in(pdf), *found])


def check(path, shows):
    """Every word that must stay out of the PDF starts with SECRET."""
    pdf = convert(path).pdf
    assert re.findall(r"SECRET\w*", everything_in(pdf)) == []
    assert [words for words in shows if words not in shown_in(pdf)] == [], shown_in(pdf)
    return pdf


def count_pictures(pdf):
    with pymupdf.open(stream=pdf) as document:
        return sum(image[2:4] == PICTURE_SIZE for page in document for image in page.get_images())


PICTURE_SIZE = (37, 23)


def picture():
    content = io.BytesIO()
    Image.effect_noise(PICTURE_SIZE, 80).convert("RGB").save(content, "PNG")
    return content.getvalue()


@contextmanager
def listening():
    """Serve a picture on loopback. Yield its folder's address, and the list of connections."""
    connections = []

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            connections.append(self.client_address)
            super().setup()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(picture())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", connections
        finally:
            server.shutdown()
            thread.join()
