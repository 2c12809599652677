"""Measuring a release: the paper's tables and figures. Only the moire figure needs Keras."""
