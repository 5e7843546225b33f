"""Reading a right-censored target: whether each row's event was seen, and when it or the censoring came."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.data.frames import column_of, is_frame, labels_of
from oobforest.data.spelling import CATEGORY, DATE, NUMERIC
from oobforest.data.vectors import read_complete

EVENT, TIME = 0, 1  # the columns of y

_SEEN = {"true", "yes", "y", "event", "dead", "died", "death", "deceased", "failed", "failure"}
_CENSORED = {"false", "no", "n", "censored", "censor", "alive", "living"}
_FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n"}
_EVENT_NAMES, _TIME_NAMES = {"event", "status"}, {"time", "duration"}


def read_survival(y: Any, n_rows: int) -> Array:
    """Rows by (event, time)."""
    (event_label, event), (time_label, time) = _event_first(_two_columns(y))
    return np.column_stack(
        [
            read_events(event, f"The event column {event_label!r}", n_rows),
            _read_times(time, f"The time column {time_label!r}", n_rows),
        ]
    )


def _two_columns(y: Any) -> list[tuple[Any, Any]]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_frame(y):
        columns = [(label, column_of(y, label)) for label in labels_of(y)]
    elif isinstance(y, dict):
        columns = list(y.items())
    elif (array := np.asarray(y)).dtype.names:
        columns = [(name, array[name]) for name in array.dtype.names]
    else:
        columns = list(enumerate(array.T)) if array.ndim == 2 else [(0, array)]
    if len(columns) != 2:
        raise ValueError(
            f"A survival target has two columns, the event and then the time, but y has {len(columns):,}. "
            "Pass a structured array, or a frame such as df[['event', 'time']]."
        )
    return columns


def _event_first(columns: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """The time may come first, where the names or the values leave no doubt of it."""
    first, second = (str(label).lower() for label, _ in columns)
    if first in _EVENT_NAMES or second in _TIME_NAMES:
        return columns
    if first in _TIME_NAMES or second in _EVENT_NAMES:
        return columns[::-1]
    first_doubt, second_doubt = (_unlike_events(np.asarray(column)) for _, column in columns)
    return columns[::-1] if second_doubt < first_doubt else columns


def _unlike_events(values: Array) -> int:
    """0 for flags, 1 for words, and more for numbers, the more of them there are."""
    if values.dtype.kind in "iuf":
        return 1 + len(np.unique(values))
    return int(values.dtype.kind != "b") + len(values) * (values.dtype.kind in "mM")


def read_events(column: Any, name: str, n_rows: int) -> Array:
    """1 where the event was seen, and 0 where the row was censored."""
    kind, values, levels = read_complete(column, name, n_rows)
    codes = np.unique(values)
    labels = [levels[int(code)] for code in codes] if kind == CATEGORY else [f"{code:g}" for code in codes]
    if len(codes) > 2:
        raise ValueError(
            f"{name} has {len(codes):,} values ({listing(labels)}), and must have two: event or censored. "
            "For competing events, mark the one to study as True and all else as False."
        )
    words = [str(label).strip().lower() for label in labels]
    if set(words) == {"1", "2"}:  # as in R's survival package
        return 1.0 * (values == codes[words.index("2")])
    if not set(words) <= _SEEN | _CENSORED | {"0", "1"}:
        raise ValueError(
            f"{name} holds {listing(labels)}, which does not say which rows had the event. "
            "Give True or 1 for an event, and False or 0 for a censored row."
        )
    if "censored" in name.lower() and set(words) <= _FLAGS:
        raise ValueError(
            f"{name} seems to mark the censored rows, but True or 1 must mark the events. "
            "Invert it if need be, and name it 'event'."
        )
    return 1.0 * np.isin(values, codes[[word in _SEEN or word == "1" for word in words]])


def _read_times(column: Any, name: str, n_rows: int) -> Array:
    kind, times, _ = read_complete(column, name, n_rows)
    if kind != NUMERIC:
        advice = "dates. Subtract each row's start" if kind == DATE else "text. Convert it"
        raise ValueError(f"{name} must hold lengths of time as numbers, but holds {advice}.")
    if times.min() < 0:
        row = int(np.argmax(times < 0))
        raise ValueError(
            f"{name} is negative in {np.sum(times < 0):,} of {n_rows:,} rows, first in row {row} "
            f"({times[row]:g}). Times count from each row's start, so they must be 0 or more."
        )
    return times
