"""Single values of any library."""

import datetime
import decimal
import numbers
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array

_SECOND, _EPOCH = np.timedelta64(1, "s"), np.datetime64(0, "s")


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA will not say.
    return value is None or value is np.ma.masked or type(value).__name__ == "NAType" or bool(value != value)


def is_date(value: Any) -> bool:
    return isinstance(value, datetime.date | np.datetime64) or type(value).__name__ == "Period"


def seconds(times: Any) -> Array:
    """Of NumPy's dates, since 1970, or of its durations."""
    return (times - _EPOCH if times.dtype.kind == "M" else times) / _SECOND


def as_number(value: Any, name: str) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(seconds(value))
    if isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
        return float(value)
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
    if isinstance(value, datetime.date):
        return (value - datetime.date(1970, 1, 1)).total_seconds()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if is_date(value):  # a period of pandas is its start
        return as_number(value.to_timestamp(), name)
    raise TypeError(
        f"{name} holds a {type(value).__name__}, but each argument must be a string, a date or a number."
    )


def as_text(value: Any, name: str) -> str:
    """A value among text, as a file would hold it."""
    if isinstance(value, str | numbers.Integral | np.bool_ | decimal.Decimal) or is_date(value):
        return str(value)
    return repr(as_number(value, name)).removesuffix(".0")
