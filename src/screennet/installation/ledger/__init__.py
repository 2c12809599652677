"""Who was given what."""

from screennet.installation.ledger.ledger import Ledger
from screennet.installation.ledger.records import (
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
