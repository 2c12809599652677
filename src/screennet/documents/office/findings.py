"""What cleaning a file learns about it, for the later steps of its conversion."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Findings:
    has_linked_pictures: bool = False
    has_formulas: bool = False
    """Some cells have no saved result, and LibreOffice must work them out."""
    has_running_heads: bool = False
    """A header or a footer may have a field for `running_heads`."""
    has_page_formula: bool = False
    """One has a field that is worked out from its page's number or headings."""
