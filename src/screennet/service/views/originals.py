"""Keeping a source that was downloaded, so that its next page need not download it again."""

import weakref
from contextlib import ExitStack
from dataclasses import replace

from screennet.marking.making import Original
from screennet.runtime.leftovers import scratch_folder


class KeptOriginal:
    """Moves the file to a private folder, which is deleted once nothing refers to this object."""

    def __init__(self, downloaded: Original) -> None:
        held = ExitStack()
        weakref.finalize(self, held.close)
        folder = held.enter_context(scratch_folder())
        self.bytes = downloaded.path.stat().st_size
        path = downloaded.path.rename(folder / downloaded.path.name)
        self.original = replace(downloaded, path=path)
