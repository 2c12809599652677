"""Where a photo was taken stays out of its copies."""

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, PngImagePlugin

from pages import repacked, save, scan
from screennet.documents.images.boxes import box
from screennet.documents.images.metadata import Metadata
from screennet.documents.images.positions import has_position

PAGE = scan(1, (200, 160), letters=12)
# Each form of the position has the digits 8577.
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/" xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:d="dji">'
    b'<x:about e:GPSLatitude="48,51.8577N" d:AbsoluteAltitude="+85.8577" x:title="GPS survey">'
    b"<e:GPSLongitude>8577/100</e:GPSLongitude><x:LocationCreated>Rue 8577</x:LocationCreated>"
    b'<x:field name="lat">48.8577</x:field><x:li>geo:lat=48.8577</x:li><x:li>Deeds</x:li>'
    b"<!-- at 48.8577, 2.2950 --></x:about></x:xmpmeta>"
)
IPTC = b"\x1c\2\x78\0\4Deed" + b"\x1c\2\x19\0\x0fgeo:lat=48.8577"
SAID = "N 48.8577 E 2.295"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif", "jp2", "gif"])
def test_no_position_is_left_in_a_copy(tmp_path, suffix):
    tag, exif = ExifTags.Base, Image.Exif()
    exif.update({tag.Artist: "Ann", tag.ImageDescription: SAID})
    exif[tag.XPComment] = SAID.encode("utf-16-le")
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (48.0, 51.0, 27.0), 18: "WGS-8577"}
    exif[ExifTags.IFD.Exif] = {tag.UserComment: b"ASCII\0\0\0" + SAID.encode()}
    if suffix == "tif":
        exif.update({tag.XMLPacket: XMP, tag.IPTCNAA: IPTC})
    text = PngImagePlugin.PngInfo()
    text.add_text("exif:GPSLatitude", "8577/100")
    text.add_text("Comment", SAID)
    text.add_itxt("XML:com.adobe.xmp", XMP)
    extra = Metadata({}, None, None, IPTC).photoshop_segment
    options = {"exif": exif.tobytes(), "xmp": XMP, "pnginfo": text, "extra": extra}
    source = save(PAGE, tmp_path / f"a.{suffix}", comment=SAID.encode(), **options)
    if suffix == "jp2":
        source.write_bytes(source.read_bytes() + box(b"xml ", XMP))
    content = (copy := repacked(source)).read_bytes()

    assert b"8577" in source.read_bytes()
    assert b"8577" not in content.replace(b"\0", b"")
    assert ExifTags.IFD.GPSInfo not in Image.open(copy).getexif()
    if suffix != "gif":
        assert b'x:title="GPS survey"' in content
        assert b"<x:li>Deeds</x:li>" in content
    if suffix not in ("gif", "jp2"):
        assert Image.open(copy).getexif()[tag.Artist] == "Ann"


@pytest.mark.parametrize(
    ("text", "is_position"),
    [
        ("+48.8577+002.2950/", True),
        ("-33.8568 151.2153", True),
        ("48°51'27\"N", True),
        ("48 deg 51' 27.7\" N", True),
        ("48.85N 2.29E", True),
        ("Lat: 48.85 Long: 2.29", True),
        ("$GPGGA,123519,4807.038,N", True),
        ("2024:05:01 12:00:00.1234", False),
        ("iPhone 15 back camera 6.86mm f/1.78", False),
        ("Scanner 10.2.1234.5678, turned 90°", False),
        ("A long 12 page letter about latitude", False),
    ],
)
def test_a_position_is_known_in_free_text(text, is_position):
    assert has_position(text) == is_position


def test_a_map_stays_in_its_place(tmp_path):
    tags = {
        33550: ("d", (0.5, 0.5, 0.0)),
        33922: ("d", (0.0, 0.0, 0.0, 448251.125, 5411932.5, 0.0)),
        34735: ("H", (1, 1, 0, 1, 3072, 0, 1, 32631)),
        34737: ("s", "WGS 84 / UTM zone 31N|"),
    }
    extra = [(tag, kind, len(value), value) for tag, (kind, value) in tags.items()]
    tifffile.imwrite(tmp_path / "a.tif", PAGE, extratags=extra)
    with tifffile.TiffFile(tmp_path / "a.tif") as before:
        with tifffile.TiffFile(repacked(tmp_path / "a.tif")) as after:
            assert after.geotiff_metadata == before.geotiff_metadata
            assert np.array_equal(after.asarray(), PAGE)
        assert before.geotiff_metadata["ProjectedCSTypeGeoKey"] == 32631
