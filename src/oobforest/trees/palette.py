"""Dictionary encoding of a forest's long arrays, in which a few values fill most places."""

from typing import Any

import numpy as np

from oobforest.compiled.bits import shift_right, wrapping_multiply
from oobforest.compiled.buffers import Array, Ints, Longs
from oobforest.compiled.kernels import kernel

_MOST = 2**16 - 1  # values in a palette; this code itself stands for the next of the other values
_SLOT_BITS = 18
_ODD = 0x9E3779B97F4A7C15 - 2**64
_SHORTEST = 256


@kernel
def _number_values(values: Longs, slots: Ints, palette: Longs, codes: Ints) -> int:
    """Number the values as they first appear, through a hash table. Returns how many are numbered."""
    size = 0
    for i in range(len(values)):
        slot = shift_right(wrapping_multiply(values[i] ^ shift_right(values[i], 32), _ODD), 64 - _SLOT_BITS)
        while slots[slot] and palette[slots[slot] - 1] != values[i]:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == 0 and size < _MOST:
            palette[size], slots[slot] = values[i], size + 1
            size += 1
        codes[i] = slots[slot] - 1 if slots[slot] else _MOST
    return size


def encode(array: Array) -> Any:
    """The array itself, or a smaller dict of arrays from which `decode` gives the same bits."""
    array = np.ascontiguousarray(array)
    if len(array) < _SHORTEST:
        return array
    bits = array.view(f"i{array.itemsize}")
    if bits.min() == bits.max():
        return {"palette": array[:1], "length": len(array)}
    if array.itemsize == 1:
        return array
    palette, codes = np.empty(_MOST, np.int64), np.empty(len(array), np.int32)
    size = _number_values(
        bits.astype(np.int64, copy=False), np.zeros(2**_SLOT_BITS, np.int32), palette, codes
    )
    counts = np.bincount(codes, minlength=size)[:size]
    commonest = np.argsort(-counts, stable=True)

    def n_bytes(width: int) -> int:
        kept = counts[commonest[: 256**width - 1]]
        return width * len(array) + array.itemsize * (len(array) - kept.sum() + len(kept))

    width = min((1, 2), key=n_bytes)
    if n_bytes(width) >= array.nbytes:
        return array
    kept = commonest[: 256**width - 1]
    renumbered = np.full(_MOST + 1, len(kept), f"u{width}")
    renumbered[kept] = np.arange(len(kept))
    codes = renumbered.take(codes)
    return {
        "palette": palette[kept].astype(bits.dtype).view(array.dtype),
        "codes": codes,
        "others": array[codes == len(kept)],
    }


def decode(encoded: Any, most: int) -> Array:
    """`most` bounds the length that a damaged file can ask for."""
    if not isinstance(encoded, dict):
        return np.array(encoded).ravel()
    palette = encoded["palette"]
    if "length" in encoded:
        return np.full(min(encoded["length"], most), palette[0])
    codes = encoded["codes"].ravel()
    array = np.append(palette, palette[:1]).take(codes)
    if len(encoded["others"]):
        array[codes == len(palette)] = encoded["others"]
    return array
