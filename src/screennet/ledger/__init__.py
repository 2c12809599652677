"""Who was given what."""

from screennet.ledger.ledger import Ledger
from screennet.ledger.records import Copy, PageRecord, Promotion, Publication, Recipe, Reference

__all__ = ["Copy", "Ledger", "PageRecord", "Promotion", "Publication", "Recipe", "Reference"]
