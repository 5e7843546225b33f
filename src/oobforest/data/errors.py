"""Wording that errors share."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any


class InfiniteCell(ValueError):
    """Raised where only keys are at hand. The schema turns it into an error that names the column."""


def listing(items: Sequence[Any], most: int = 5) -> str:
    shown = ", ".join(repr(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: Any, known: Iterable[Any]) -> str:
    """A sentence on what a mistyped name may have meant."""
    choices = {str(choice).casefold(): choice for choice in known}
    close = difflib.get_close_matches(str(name).casefold(), choices, n=1)
    return (
        f"Did you mean {choices[close[0]]!r}?"
        if close
        else f"The choices are {listing(list(choices.values()), 20)}."
    )


def changed_kind(column: str, before: str, now: str) -> ValueError:
    return ValueError(f"Column {column!r} held {before} in training, but now holds {now}. Convert it.")
