"""Deleting a document's references, after which its copies cannot be traced."""

from screennet.installation import Installation
from screennet.trace.shelf import Shelf


def purge(installation: Installation, document: str) -> None:
    """Who received the document stays on record, and so does any page that another one shares."""
    with installation.ledger.lock("index"):  # or a segment in the making could bring features back
        installation.ledger.catalogue.purge(document, installation.store.delete)
    Shelf(installation, installation.settings.cache).update()
