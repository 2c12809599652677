"""The scenes of the paper's tables 4 and 5, photographed by our simulator or by another."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from screennet import camera
from screennet.errors import UsageError
from screennet.imaging.arrays import Pixels
from screennet.runtime.leftovers import scratch_folder

Camera = Callable[[Pixels, str, int], Pixels]
"""Takes a page, a scene and a seed."""

# Each scene's distance in centimetres, and its tilt in degrees about the two axes of the screen.
DISTANCES = {f"{cm}cm": (cm, 0, 0) for cm in (20, 30, 40, 50)}
ANGLES = {
    "angle30-down": (30, -30, 0),
    "angle45-down": (30, -45, 0),
    "angle30-up": (30, 30, 0),
    "angle45-up": (30, 45, 0),
    "angle45-side": (40, 0, 45),
}
SCENES = DISTANCES | ANGLES
PIXELS_PER_CM = 38


def own_camera(page: Pixels, scene: str, seed: int) -> Pixels:
    cm, pitch, yaw = SCENES[scene]
    tilt = np.random.default_rng(seed).uniform(-4, 4, 3) + np.array([pitch, yaw, 0])
    shot = camera.Shot(cm * PIXELS_PER_CM, tuple(tilt), seed=seed)
    file = np.frombuffer(camera.photograph(page, shot), np.uint8)
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))


def script_camera(script: Path) -> Camera:
    """Use a Python program that takes `PAGE.png PHOTO.jpg --scene SCENE --seed N`."""
    if not script.is_file():
        raise UsageError(f"the camera {script} is not a file; give the path of its script")

    def photograph(page: Pixels, scene: str, seed: int) -> Pixels:
        with scratch_folder() as scratch:
            shown, photo = f"{scratch}/page.png", f"{scratch}/photo.jpg"
            cv2.imwrite(shown, page[..., ::-1])
            command = [str(script.resolve()), shown, photo, "--scene", scene, "--seed", str(seed)]
            done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
            pixels = None if done.returncode else cv2.imread(photo, cv2.IMREAD_COLOR_RGB)
        if pixels is None:
            cause = done.stderr.strip().rpartition("\n")[2] or "it wrote no photo"
            raise UsageError(
                f"the camera {script} failed on the scene {scene}: {cause}; "
                "mend the script, or leave that scene out"
            )
        return pixels

    return photograph
