"""Who was given what."""

from screennet.ledger.ledger import Ledger
from screennet.ledger.records import Copy, PageRecord, Publication, Recipe, Reference

__all__ = ["Copy", "Ledger", "PageRecord", "Publication", "Recipe", "Reference"]
