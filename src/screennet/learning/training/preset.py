"""The settings of a training run."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic import NonNegativeFloat as Weight
from pydantic import NonNegativeInt as Count
from pydantic import PositiveInt as Size

from screennet.errors import UsageError
from screennet.storage import LocalLocation, Location

PRESETS = Path(__file__).parents[2] / "models" / "presets"
PRESET_FILE = "preset.json"

_Share = Annotated[float, Field(ge=0, lt=1)]
_Widths = Annotated[tuple[Size, ...], Field(min_length=1)]


class Preset(BaseModel):
    """See models/presets/compact.toml for what each field means."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    architecture: Literal["compact", "paper"]
    bits: Annotated[int, Field(ge=1, le=1000)]
    encoder_widths: _Widths
    decoder_widths: _Widths
    moire_widths: _Widths

    style_steps: Count
    moire_steps: Count
    steps: Count
    checkpoint_steps: Size
    stuck_steps: Size
    batch: Size
    learning_rate: Annotated[float, Field(gt=0)]
    seed: Annotated[int, Field(ge=0, lt=2**31)]

    style: bool
    moire: bool
    mse_weight: Weight
    lpips_weight: Weight
    moire_weight: Weight
    blind_weight: Weight
    blotch_weight: Weight
    seam_weight: Weight
    lpips_side: Annotated[int, Field(ge=32, le=400)]
    spread_db: Weight

    variants: Size
    white_pages: Count
    simulated_pairs: Size

    # A preset that leaves these out, as a stored release's may, trains without them.
    keep_encoder: bool = False
    fainter_db: Weight = 0
    inked_share: _Share = 0
    printed_share: _Share = 0
    replayed_share: _Share = 0

    @model_validator(mode="after")
    def _check_levels(self) -> "Preset":
        """A U-Net halves its side at each level, and the paper's decoder has a fixed depth."""
        levels = len(self.encoder_widths), len(self.decoder_widths), len(self.moire_widths)
        if self.architecture == "compact" and max(levels) > 3:
            raise ValueError("a compact network takes at most 3 widths")
        if self.architecture == "paper" and (levels[0] > 5 or levels[1] != 8 or levels[2] > 4):
            raise ValueError("the paper's encoder takes up to 5 widths, its decoder 8, its moire 4")
        return self

    def changed(self, **changes: Any) -> "Preset":
        """Return a copy with the changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        return _checked(self.model_dump() | given, "the settings")

    @property
    def replayed_tiles(self) -> int:
        """How many of a batch. At least one tile is left for the noise layer."""
        return int(self.batch * self.replayed_share)

    @property
    def shape(self) -> tuple[str, int, tuple[int, ...], tuple[int, ...]]:
        """What two presets must share for one to start from the other's encoder and decoders."""
        return self.architecture, self.bits, self.encoder_widths, self.decoder_widths


def load_preset(
    name: str, locate: Callable[[str], Location] = lambda name: LocalLocation(Path(name))
) -> Preset:
    """Read a shipped preset by name, or any other from the .toml file that `locate` finds."""
    shipped = {path.stem: LocalLocation(path) for path in sorted(PRESETS.glob("*.toml"))}
    typed = name.strip().lower()
    if typed not in shipped and not typed.endswith(".toml"):
        raise UsageError(f"the preset must be {', '.join(shipped)} or a .toml file, not {name!r}")
    try:
        fields = tomllib.loads((shipped.get(typed) or locate(name)).read().decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"preset {name}: {error}") from error
    return _checked(fields, f"preset {name}")


def preset_in(folder: Path) -> Preset:
    """Read the settings that a run or a release was trained with."""
    path = folder / PRESET_FILE
    try:
        return _checked(json.loads(path.read_bytes()), str(path))
    except (OSError, ValueError) as error:
        raise UsageError(
            f"{folder} is neither a run nor a release: {error}; "
            "give the folder that `screennet train` or `screennet export` wrote"
        ) from error


def _checked(fields: object, origin: str) -> Preset:
    try:
        return Preset.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise UsageError(": ".join(filter(None, [origin, name, first["msg"]]))) from None
