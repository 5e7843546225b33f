"""Dates as ISO 8601 writes them. They can be read in only one way, so they skip the search for a style."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array

ISO_DAY = r"[1-9]\d{3}-\d\d-\d\d"
ISO_DATE = rf"{ISO_DAY}(?:[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d)?Z?)?"

_ISO_DATE = re.compile(ISO_DATE, re.ASCII)
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)
_YEAR_1000 = np.datetime64("1000", "s").astype(np.int64)


def iso_seconds(texts: Sequence[Any]) -> Array | None:
    """Since 1970, if all the values are such dates, and are laid out as the first is."""
    if set(map(type, texts)) != {str} or not _ISO_DATE.fullmatch(texts[0]):
        return None
    lines, width = "\n".join([*texts, ""]).encode(errors="replace"), len(texts[0]) + 1
    layout = lines.translate(_DIGITS_ALIKE)
    if layout != layout[:width] * len(texts):
        return None
    dates = np.ndarray(len(texts), f"S{len(texts[0].removesuffix('Z'))}", lines, strides=(width,))
    try:
        seconds = dates.astype("datetime64[s]").view(np.int64)
    except ValueError:  # such as 30 February
        return None
    return seconds.astype(float) if seconds.min() >= _YEAR_1000 else None
