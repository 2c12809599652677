"""The tile, which is the piece of a page that the networks work on. These are stored formats."""

TILE = 400
"""Side of a tile, in canvas pixels."""

CELLS = 100
"""Side of a tile's change. The mark has no detail finer than one cell, 4 canvas pixels."""

BITS = 100
"""The length of the word that the encoder puts into a tile."""

# A stamp gets fewer tiles, because the page needs more than one pixel for each cell.
LEAST_TILE_PX = 120

# The RMS of a tile's change on blank paper, in grey levels. A file's compression must keep it.
PAPER_RMS = 0.8
