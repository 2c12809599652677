"""What stands in for the present date and the file's place, where no result was saved."""

import re
from dataclasses import dataclass
from datetime import datetime

from screennet.errors import DocumentError

# A quoted text comes first, so that nothing inside one is taken for a call.
_CALL = re.compile(
    r'"[^"]*"|(?<![\w.])(?:(?P<clock>NOW|TODAY)\(\s*\)'
    r'|(?P<machine>INFO\([^()]*\)|CELL\(\s*"filename"[^()]*\)))',
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Moment:
    saved_at: datetime | None
    """When the file was last saved, if it says."""

    @property
    def date(self) -> str:
        return self.saved_at.date().isoformat() if self.saved_at else ""

    @property
    def time(self) -> str:
        return f"{self.saved_at:%H:%M}" if self.saved_at else ""

    def fix_formula(self, formula: str, separator: str) -> str:
        """Make a formula give one result. `separator` is what stands between arguments."""

        def fixed(call: re.Match[str]) -> str:
            if not call["clock"]:
                return '""' if call["machine"] else call[0]
            if not (at := self.saved_at):
                raise DocumentError(
                    f"uses {call[0]}, but has neither its result nor the date when it was saved; "
                    "open it in Excel or LibreOffice, and save it"
                )
            day, time = f"{at.year},{at.month},{at.day}", f"{at.hour},{at.minute},{at.second}"
            is_now = call["clock"].upper() == "NOW"
            value = f"(DATE({day})+TIME({time}))" if is_now else f"DATE({day})"
            return value.replace(",", separator)

        return _CALL.sub(fixed, formula)
