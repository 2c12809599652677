"""The options of marking, which the Python call, the command line, the DAG and the service share.

DAG files read the defaults here while they are parsed, so this module imports next to nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from screennet.installation.private_store import PrivateStore
    from screennet.storage import Location


@dataclass(frozen=True, kw_only=True)
class MarkOptions:
    """What a user chooses about the copies.

    To add an option, add a field here, and declare it in each front end.
    A PDF's password is not among them, because a bulk run writes every field into its plan file.
    """

    keep_text: bool = True
    """Whether a PDF's copy keeps the searchable text."""
    flatten: bool = False
    """Whether every page of a PDF becomes one picture, even a typeset one."""
    ink: bool = True
    """Whether the ink mark is added to the paper mark."""
    style: str = "paper"
    """What white paper becomes: a style's name, or the location of a picture of paper."""
    strength: float = 1.0
    renderer: str = "pymupdf"
    """What draws a PDF's pages."""
    pass_on: bool = False
    """Whether to mark a copy that came back, and record its lineage."""
    notice: str = ""
    """If not empty, each page shows it in a line, with the recipient and the date."""

    @property
    def flattens(self) -> bool:
        """Dropping the text and giving the paper a look of its own also need a picture."""
        return self.flatten or not self.keep_text or self.style not in ("paper", "none")

    @classmethod
    def take_from(cls, values: dict[str, Any]) -> Self:
        """Remove the options from among other values. Any that is absent gets its default."""
        names = [field.name for field in fields(cls) if field.name in values]
        return cls(**{name: values.pop(name) for name in names})

    def validated(self) -> Self:
        """Raise `UsageError` for a wrong option, or return the options in their usual spelling.

        A front end calls this once, before it makes any folder or installation.
        """
        from screennet.documents.renderers import choose_renderer
        from screennet.marking.notice import tidied_notice
        from screennet.marks.compose import check_strength

        check_strength(self.strength)
        return replace(
            self, renderer=choose_renderer(self.renderer), notice=tidied_notice(self.notice)
        )

    def with_stored_style(self, locate: Callable[[str], "Location"], store: "PrivateStore") -> Self:
        """Return the options with `style` as the ledger names it, which is what marking takes.

        A picture of paper is sampled into the store, so that a retry no longer needs the picture.
        """
        from screennet.marking.style.choice import choose_style

        return replace(self, style=choose_style(self.style, locate, store))
