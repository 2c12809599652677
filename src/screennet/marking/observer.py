"""How a front end hears what becomes of one document, while its copies are being made."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

from screennet.documents.base import Note
from screennet.marking.recipients.ids import Recipient

_Delivered = TypeVar("_Delivered", contravariant=True)


@dataclass(frozen=True)
class Blocked:
    """One recipient's copy cannot be made, or put at its path. The others still get theirs."""

    recipient: Recipient
    error: str


class Observer(Protocol[_Delivered]):
    """Each fact is told when it happens, so an error later in the document loses none of them.

    An error that a method raises stops the document.
    """

    def copy_delivered(self, copy: _Delivered, /) -> None: ...

    def copy_blocked(self, blocked: Blocked, /) -> None: ...

    def warn(self, note: Note, /) -> None: ...

    def advance(self, share: float, /) -> None:
        """This share of the pages is marked. Unlike the others, any thread may call this."""
