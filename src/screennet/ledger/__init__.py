"""Who was given what."""

from screennet.ledger.ledger import Ledger
from screennet.ledger.records import (
    Copy,
    DeliveryState,
    PageRecord,
    Promotion,
    Publication,
    Recipe,
    Reference,
)

__all__ = [
    "Copy",
    "DeliveryState",
    "Ledger",
    "PageRecord",
    "Promotion",
    "Publication",
    "Recipe",
    "Reference",
]
