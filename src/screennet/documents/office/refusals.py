"""Why an Office file cannot be converted, or not whole."""

from screennet.errors import DocumentError, InstallationError

LINKED_PICTURES = "its copies have no pictures that it only links to"
_PACKAGES = " ".join(f"libreoffice-{x}" for x in ("writer", "calc", "impress", "draw", "math"))


class NoLibreOfficeError(InstallationError):
    """LibreOffice, or a part of it, is missing. Documents of other kinds can still be marked."""


def no_libreoffice(finding: str) -> NoLibreOfficeError:
    return NoLibreOfficeError(
        f"{finding}; install LibreOffice 7.4 or later, with `apt-get install {_PACKAGES}`, "
        "`brew install --cask libreoffice` or from libreoffice.org, and run this again"
    )


def protected() -> DocumentError:
    return DocumentError(
        "is an Office file that is protected by a password, and those cannot be opened; "
        "save it with no password, or export it to PDF, which may have one"
    )


def page_formula() -> DocumentError:
    return DocumentError(
        "has a header or footer whose text is worked out from the page's number or headings, as by "
        "{IF {PAGE} ...}, which LibreOffice would repeat on every page; export it to PDF in Word"
    )


def unsupported_kind(kind: str) -> DocumentError:
    return DocumentError(
        f"unsupported format: {kind}; save it as .docx, .xlsx or .pptx, or convert it to PDF"
    )
