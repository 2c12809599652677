"""Finding a GPS position in metadata, whichever program wrote it there."""

import re

# The names of fields: EXIF's, those of drones and cameras, Darwin Core's, GML's and ISO 6709's.
_FIELD = re.compile(
    r"gps|latitude|longt?itude|altitude|coordinates|geo[-_ ]?(loc|pos|tag|hash|point)|iso6709"
    r"|locationcreated|(?<![a-z])(lat|lon|lng|long|lat_?long?)(?![a-z])",
    re.IGNORECASE,
)
_IN_TEXT = re.compile(
    "|".join(
        (
            # GPSLatitude="48", geo:lat=48.8, GPS: N 48, geo:48.8
            r"(latitude|longt?itude|gps(pos|coord)[a-z]*)\W{1,6}[NSEW]?\W{0,2}\d",
            r"\b(gps|geo|lat|lon|lng|long)\W{1,6}[NSEW]?\W{0,2}\d{1,3}[.,°]\d",
            # 48.8577, 2.2950 and +48.8577+002.2950/
            r"(?<![\d.])\d{1,2}\.\d{4,}\W{0,2}[NS]?[\s,;/+-]+[EW]?\s?\d{1,3}\.\d{4}",
            # 48.85N 2.29E, 48,51.46N and N48.85 E2.29
            r"\d[.,]\d+\W{0,3}(?-i:[NS])\W{1,3}\d[\d.,]+\W{0,3}(?-i:[EW])\b",
            r"\b(?-i:[NS])\s?\d{1,2}[.,\s]\d[\d.]*\W{1,3}(?-i:[EW])\s?\d",
            r"\b\d{1,3},\d{1,2}[.,]\d+(?-i:[NSEW])\b",
            # 48°51' and 48 deg 51', in any encoding
            r"\d\s?(\xc2?[°º]|deg)\s?\d{1,2}(\.\d+)?\s?['\u2032\u2019\xe2]",
            # A receiver's own sentence
            r"\$G[A-Z](GGA|RMC|GLL),",
        )
    ),
    re.IGNORECASE,
)


def names_position(field: str) -> bool:
    return bool(_FIELD.search(field))


def has_position(text: str) -> bool:
    """Without its zero bytes, UTF-16 reads like any other text. EXIF may put a label first."""
    return bool(_IN_TEXT.search(re.sub(r"\A(ASCII|UNICODE|JIS)\0|[\0\xfe\xff]", "", text)))
