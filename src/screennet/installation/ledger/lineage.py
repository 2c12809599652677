"""The ledger's record of marks that were passed on: which later page holds which earlier copy."""

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from screennet.imaging.arrays import Floats, Pixels
from screennet.installation.ledger.database import Database
from screennet.installation.ledger.schema import copies, documents, reuses
from screennet.marks.typesetting import Typesetting

GRID = 48
"""A page is divided into this many cells each way, to say which parts of it are meant."""

GRAIN_SIDE = 6 * GRID
# A grain is kept to a third of a level, and only up to four levels, so that it holds no ink.
_GRAIN_STEP, _MOST_STEPS = 1 / 3, 12


@dataclass(frozen=True, eq=False)
class Setting:
    """How a later page differs from the earlier one on it. This is all that outlives a purge."""

    added: Pixels
    """(GRID, GRID): the cells of the earlier page to which the later one has added ink."""
    inked: Pixels
    """(GRID, GRID): the cells of the later page, outside the earlier one, that have ink."""
    border_tone: float | None
    """The brightness just outside the earlier page, as a share of its paper's.

    None if the later page ends there.
    """
    typesetting: Typesetting | None = None
    """If the later page stays text: its pictures and letters, as they lie on the earlier page."""
    contrast: float = 1
    """Of the earlier page's ink on the later one, as a share of its own."""
    grain: Floats | None = None
    """(GRAIN_SIDE, GRAIN_SIDE): any strong pattern, such as moire, on the earlier page's paper."""

    def saved(self) -> dict[str, Any]:
        typesetting = self.typesetting and base64.b64encode(self.typesetting.to_bytes()).decode()
        cells = {"added": _packed(self.added), "inked": _packed(self.inked)}
        grain = None if self.grain is None else _packed_grain(self.grain)
        tones = {"border_tone": self.border_tone, "contrast": self.contrast, "grain": grain}
        return cells | tones | {"typesetting": typesetting}

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> "Setting":
        text = saved["typesetting"]
        typesetting = Typesetting.from_bytes(base64.b64decode(text)) if text else None
        added, inked = _unpacked(saved["added"]), _unpacked(saved["inked"])
        grain = _unpacked_grain(saved["grain"]) if saved.get("grain") else None
        return cls(added, inked, saved["border_tone"], typesetting, saved.get("contrast", 1), grain)


@dataclass(frozen=True, eq=False)
class Placement:
    """Where an earlier page lies on a later one."""

    homography: Floats
    bend: Floats
    """These two make the warp from the earlier page's unit square to the later one's."""
    absent: Pixels
    """(GRID, GRID): the cells of the earlier page that the later one surely does not hold."""
    is_exact: bool
    """False if the two pages' ink could not be aligned, so that it may be pixels out."""
    is_mirrored: bool = False
    """Whether the warp leads to the later page's mirror image."""
    is_negative: bool = False
    """Whether the later page has it light on dark, as in a screenshot of dark mode."""
    setting: Setting | None = None
    """Recorded when the later page is purged."""

    def as_text(self) -> str:
        saved: dict[str, Any] = {
            "homography": self.homography.tolist(),
            "bend": self.bend.tolist(),
            "absent": _packed(self.absent),
            "is_exact": self.is_exact,
            "is_mirrored": self.is_mirrored,
            "is_negative": self.is_negative,
        }
        if self.setting:
            saved["setting"] = self.setting.saved()
        return json.dumps(saved)

    @classmethod
    def from_text(cls, text: str) -> "Placement":
        saved = json.loads(text)
        setting = Setting.from_saved(saved["setting"]) if "setting" in saved else None
        warp = np.array(saved["homography"]), np.array(saved["bend"])
        absent = _unpacked(saved["absent"])
        ways = saved["is_mirrored"], saved.get("is_negative", False)
        return cls(*warp, absent, saved["is_exact"], *ways, setting)


def _packed(cells: Pixels) -> str:
    return np.packbits(cells).tobytes().hex()


def _unpacked(text: str) -> Pixels:
    return np.unpackbits(np.frombuffer(bytes.fromhex(text), np.uint8)).reshape(GRID, GRID) > 0


def _packed_grain(grain: Floats) -> str:
    steps = np.clip(np.rint(grain / _GRAIN_STEP), -_MOST_STEPS, _MOST_STEPS).astype(np.int8)
    return base64.b64encode(zlib.compress(steps.tobytes())).decode()


def _unpacked_grain(text: str) -> Floats:
    steps = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.int8)
    return steps.reshape(GRAIN_SIDE, GRAIN_SIDE) * np.float32(_GRAIN_STEP)


@dataclass(frozen=True)
class Reuse:
    """An earlier page, or a part of it, on a page of a later document."""

    document: str
    page: int
    copy_id: int | None
    """The copy whose mark came along. None if the picture is too small to tell whose it is."""
    later_document: str
    later_page: int
    later_width: int
    later_height: int
    placement: Placement | None
    """None if it is only known to be somewhere on the later page."""


_COLUMNS = [reuses.c[field.name] for field in fields(Reuse)]


class Lineage:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, found: Iterable[Reuse]) -> None:
        rows = [
            vars(one) | {"placement": one.placement and one.placement.as_text()} for one in found
        ]
        if not rows:
            return
        with self._database.writing() as connection:
            for row in rows:
                if not connection.execute(sa.select(reuses).filter_by(**row)).first():
                    connection.execute(reuses.insert(), row | {"created_at": datetime.now(UTC)})

    def of(self, document: str) -> list[Reuse]:
        """Return where a document's pages were reused."""
        return self._select(reuses.c.document == document)

    def within(self, later_document: str) -> list[Reuse]:
        """Return the earlier pages that a document holds."""
        return self._select(reuses.c.later_document == later_document)

    def first_copy_of(self, document: str) -> int:
        """Return the id of a document's first copy. It can hold only copies with lower ids."""
        query = sa.select(sa.func.min(copies.c.id)).filter_by(document=document)
        return int(self._database.rows(query)[0][0] or 0)

    def note_search(self, document: str) -> None:
        """Record that all of a document was searched for earlier copies, before its purge."""
        row = documents.update().filter_by(id=document).values(searched_at=datetime.now(UTC))
        with self._database.writing() as connection:
            connection.execute(row)

    def searched_before_purge(self) -> set[str]:
        """Return the documents for which that was done. Earlier versions did not do it."""
        query = sa.select(documents.c.id).where(documents.c.searched_at.is_not(None))
        return {row.id for row in self._database.rows(query)}

    def _select(self, which: sa.ColumnElement[bool]) -> list[Reuse]:
        query = sa.select(*_COLUMNS).where(which).order_by(reuses.c.created_at)
        return [_reuse(row) for row in self._database.rows(query)]


def _reuse(row: Any) -> Reuse:
    *columns, placement = row
    return Reuse(*columns, placement=Placement.from_text(placement) if placement else None)  # type: ignore[misc]
