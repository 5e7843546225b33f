"""`--event`: the target is a length of time, and another column says whether it ended in the event."""

import re
import shlex

import polars as pl

from oobforest.data.errors import listing
from oobforest.reading.categories import as_text
from oobforest.reading.headers import LINE
from oobforest.tasks.survival_target import read_events

_EVENT_NAME = re.compile(r"stat(us)?\d?$|event|cens|d(ie|ea)d$|death|^delta$|^relapse", re.IGNORECASE)
_TIME_NAME = re.compile(r"time|duration|tenure|surv|^(day|week|month|year)s$", re.IGNORECASE)
_MOST_OUTCOMES = 3  # censored, the event, and one that competes with it


def read_event(frame: pl.DataFrame, target: str, event: str, positive: str | None) -> pl.Series:
    """True where the event was seen."""
    times, column = frame[target], frame[event]
    if not times.dtype.is_numeric():
        raise ValueError(
            f"With --event, the target must be a length of time as a number, but {times.name!r} holds "
            f"values such as {as_text(times)[0]!r}."
        )
    if (times < 0).any():
        raise ValueError(
            f"The target {target!r} is negative in {(times < 0).sum():,} row(s), first in row "
            f"{frame[LINE].filter(times < 0)[0]}. With --event it is a length of time, which is 0 or more."
        )
    labels = as_text(column)
    values = labels.unique().sort().to_list()
    if positive is not None:
        seen = labels.str.to_lowercase() == positive.strip().lower()
        if not seen.any():
            raise ValueError(f"--positive is {positive!r}, but {column.name!r} holds {listing(values)}.")
        return seen
    try:
        return pl.Series(column.name, read_events(column, column.name, len(column)) > 0)
    except ValueError:
        raise ValueError(
            f"The event column {column.name!r} has {len(values):,} value(s) ({listing(values)}), so it is "
            "not clear which is the event. Name it with --positive: all others then count as censored."
        ) from None


def describe_events(column: pl.Series, seen: pl.Series, positive: str | None) -> str:
    """Tables disagree on whether 1 in a column such as `cens` is the event, so this says what was taken."""
    taken = listing(as_text(column).filter(seen).unique().sort().to_list())
    note = (
        f"Task: survival, with {seen.sum():,} events, where {column.name!r} is {taken}, "
        f"and {(~seen).sum():,} censored rows."
    )
    if positive is None and "cens" in column.name.lower():
        note += f" If {taken} marks the censored rows, name the other value with --positive."
    return note


def suggest_event(frame: pl.DataFrame, target: str) -> list[str]:
    """A note, if the target is one half of what looks like a time and its event."""
    events = [
        own.name for own in frame if _EVENT_NAME.search(own.name) and 2 <= own.n_unique() <= _MOST_OUTCOMES
    ]
    times = [
        own.name
        for own in frame
        if _TIME_NAME.search(own.name)
        and own.dtype.is_numeric()
        and own.n_unique() > _MOST_OUTCOMES
        and (own >= 0).all()
    ]
    pairs = [(time, event) for time in times for event in events if target in (time, event)]
    return [
        f"This looks like survival data. If {event!r} says whether {time!r} ended in an event or was cut "
        f"short, this model ignores that: use {shlex.join(['--target', time, '--event', event])}."
        for time, event in pairs[:1]
    ]
