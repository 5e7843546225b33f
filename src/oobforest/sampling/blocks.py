"""Choosing the length of held-out blocks of time, and the gap around them."""

import datetime
import numbers
import re
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.values import as_number

_SECONDS = {"W": 604_800, "D": 86_400, "h": 3_600, "min": 60, "s": 1, "ms": 1e-3}
_SPELLINGS = {
    "W": "w|weeks?",
    "D": "d|days?",
    "h": "h|hours?",
    "min": "min|minutes?",
    "s": "s|seconds?",
    "ms": "ms",
}
_FADED = 0.1  # autocorrelation that no longer matters


def read_span(span: Any, name: str, dated: bool) -> float:
    if isinstance(span, np.timedelta64 | datetime.timedelta | str):
        if not dated:
            raise ValueError(
                f"Blocks({name}={span!r}) is a duration, but time holds plain numbers. "
                "Give a number in their units."
            )
        if not isinstance(span, str):
            return as_number(span, name)
        for unit, spelling in _SPELLINGS.items():
            if found := re.fullmatch(rf"(\d+\.?\d*)\s*({spelling})", span.strip(), re.IGNORECASE):
                return float(found[1]) * _SECONDS[unit]
    elif isinstance(span, numbers.Real) and (not dated or span == 0):
        return float(span)
    wanted = (
        'a timedelta, or text such as "10D", "6h" or "30min", since time holds dates' if dated else "a number"
    )
    raise ValueError(f"Blocks({name}={span!r}) must be {wanted}.")


def show_span(span: float, dated: bool) -> str:
    if not dated or span == 0:
        return f"{span:g}"
    unit = next((unit for unit in ("D", "h", "min") if span >= _SECONDS[unit]), "s")
    return f"{round(span / _SECONDS[unit], 2):g}{unit}"


def fading_lag(series: Array, longest: int) -> int:
    """The last lag, up to `longest`, before the autocorrelation of every column has faded."""
    n = len(series)
    size = 1 << (2 * n).bit_length()
    power = np.abs(np.fft.rfft(series - series.mean(axis=0), size, axis=0)) ** 2
    covariance = np.fft.irfft(power, axis=0)[: longest + 2]
    correlation = (covariance / np.maximum(covariance[0], 1e-300)).max(axis=1)
    faded = np.flatnonzero(correlation[1:] < max(_FADED, 2 / np.sqrt(n)))
    return min(int(faded[0]), longest) if len(faded) else longest


def choose_blocks(length: Any, gap: Any, times: Array, dated: bool, series: Array) -> tuple[float, float]:
    """The length and gap in the units of `times`, which ascend."""
    moments, firsts, sizes = np.unique(times, return_index=True, return_counts=True)
    if len(moments) < 2:
        raise ValueError(
            "Every row has the same time, so no period can be held out. Leave time out, or give finer times."
        )

    def spanning(steps: int) -> float:
        return float(np.median(moments[steps:] - moments[:-steps])) if steps else 0.0

    length = None if length is None else read_span(length, "length", dated)
    if gap is None:
        lag = fading_lag(np.add.reduceat(series, firsts) / sizes[:, None], len(moments) // 20)
        gap = min(spanning(lag), np.inf if length is None else length)
    else:
        gap = read_span(gap, "gap", dated)
    span = moments[-1] - moments[0]
    if length is None:
        length = max(min(2 * gap, span / 5), spanning(max(1, len(moments) // 50)))
    if not (length > 0 and gap >= 0):
        raise ValueError("Blocks needs a length above 0 and a gap of 0 or more.")
    if length + 2 * gap >= span + spanning(1):
        raise ValueError(
            f"A block of length {show_span(length, dated)} with a gap of {show_span(gap, dated)} "
            f"on each side leaves nothing to train on, since time spans {show_span(span, dated)}. "
            "Give Blocks a shorter gap or length."
        )
    return max(length, span * 1e-14), gap  # any shorter would be lost in rounding
