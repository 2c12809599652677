"""The settings of a training run."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from screennet.errors import UsageError

PRESETS = Path(__file__).parents[1] / "models" / "presets"


@dataclass(frozen=True)
class Preset:
    """See models/presets/compact.toml for what each field means."""

    bits: int
    encoder_widths: list[int]
    decoder_widths: list[int]
    steps: int
    checkpoint_steps: int
    batch: int
    learning_rate: float
    blind_weight: float
    blotch_weight: float
    seam_weight: float
    weakest_db: float
    strongest_db: float
    variants: int
    white_pages: int
    seed: int

    @property
    def epochs(self) -> int:
        """An epoch is the stretch between two checkpoints."""
        return -(-self.steps // self.checkpoint_steps)

    @property
    def epoch_steps(self) -> int:
        return -(-self.steps // self.epochs)


def load_preset(name: str) -> Preset:
    """Read a shipped preset by name, or any other by the path of its .toml file."""
    path = Path(name) if name.endswith(".toml") else PRESETS / f"{name}.toml"
    try:
        return Preset(**tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"preset {name}: {error}") from error
