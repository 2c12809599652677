"""Presets that train in seconds."""

import json

from screennet.learning.training.preset import load_preset

LITTLE_DATA = {"batch": 1, "variants": 1, "white_pages": 1, "simulated_pairs": 1, "lpips_side": 32}
FEW_STEPS = LITTLE_DATA | {"moire_steps": 1, "steps": 2, "learning_rate": 1e-5}


def preset_text(**changes):
    fields = load_preset("compact").changed(**changes).model_dump()
    return "".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items())
