"""The juries of some of the training rows."""

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask


def mask_of(mask: OOBMask, positions: Array) -> OOBMask:
    """For the rows at some positions. Every member may judge a row at -1, which is no training row."""
    if mask is ALL_ROWS:
        return mask
    places, shifts, is_new = positions >> 3, (positions & 7).astype(np.uint8), positions < 0
    judges = ((bits[places] >> shifts & 1) | is_new for bits in mask.bits)
    return OOBMask.of(np.array([np.packbits(row, bitorder="little") for row in judges]))
