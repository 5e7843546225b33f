"""Numbers and users' text, as they are printed."""

import numbers
from typing import Any

import numpy as np


def plain(text: Any) -> str:
    """Users' text with anything that a terminal would act on spelled out."""
    return "".join(
        letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in str(text)
    )


def figure(value: Any) -> str:
    """A cell of a table: three or four significant digits for a number."""
    if isinstance(value, bool | np.bool_) or not isinstance(value, numbers.Real):
        return plain(value)
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    value = float(value) + 0.0  # no minus before a zero
    size = abs(value)
    if 1e3 <= size < 1e12:
        return f"{value:,.0f}"
    return (
        f"{value:.3f}" if 0.1 <= size < 10 or size == 0 else f"{value:.4g}" if size >= 10 else f"{value:.3g}"
    )


def percent(share: float) -> str:
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"
