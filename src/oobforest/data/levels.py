"""Finding a value among a category's levels, whatever its type on either side."""

import datetime
import decimal
import itertools
import numbers
import operator
import re
import unicodedata
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from oobforest.data.errors import changed_kind
from oobforest.data.iso import ISO_DAY
from oobforest.data.spelling import GAPS_AMONG_NUMBERS, TRUTHS
from oobforest.data.values import as_number, is_date

_WHOLE = re.compile(r"([+-]?\d{1,100})(?:\.0*)?", re.ASCII)
_FRACTION = re.compile(r"[+-]?\d*\.\d+", re.ASCII)
_DATED = re.compile(ISO_DAY)
# Text that means only itself. A column of identifiers is all such, and all unseen.
_ORDINARY = re.compile(rf"(?![+-]?[\d.]+$|{ISO_DAY}|(?i:true|false)$)[!-~](?:[ -~]*[!-~])?", re.ASCII)
_PADDED = re.compile(r"\s*0\d")


def sort_levels(levels: Any) -> list[Any]:
    """An order that depends on neither the rows' order nor the library."""
    levels = list(levels)
    if set(map(type, levels)) <= {str}:
        return sorted(levels)
    return sorted(
        levels, key=lambda level: (0, level) if isinstance(level, numbers.Real) else (1, str(level))
    )


def _meaning(value: Any) -> Any:
    """Equal for values that differ only in type or spacing, such as 1, 1.0 and " 1"."""
    if type(value) is str and _ORDINARY.fullmatch(value):
        return value
    if isinstance(value, numbers.Real):
        return value
    if is_date(value) or isinstance(value, decimal.Decimal | datetime.timedelta):
        return as_number(value, "A level")
    text = unicodedata.normalize("NFC", str(value)).replace("\u00a0", " ").strip()
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if _FRACTION.fullmatch(text):
        return float(text)
    if _DATED.match(text):
        try:
            return as_number(datetime.datetime.fromisoformat(text), "A level")
        except ValueError:
            return text
    return TRUTHS.get(text.lower(), text)


def _cases(values: list[Any]) -> set[str]:
    """Whether all are in lower case, upper case or both; or neither, unless all are ASCII with no spaces."""
    text = "".join(values) if set(map(type, values)) == {str} else " "
    is_tidy = text.isascii() and text.isprintable() and " " not in text
    return {case for case in ("lower", "upper") if is_tidy and getattr(text, case)() == text}


class Levels:
    def __init__(self, name: str, levels: list[Any]) -> None:
        self.name, self.levels = name, levels
        self.places: dict[Any, int] = dict(zip(levels, range(len(levels)), strict=True))

    def find(self, values: list[Any]) -> list[float]:
        """The position of each of these distinct values; NaN for one that is unseen."""
        found: list[float] = list(map(self.places.get, values, itertools.repeat(np.nan)))
        if np.nan not in found or not self.levels:
            return found
        is_missed = list(map(operator.is_, found, itertools.repeat(np.nan)))
        if self._are_plainly_new(list(itertools.compress(values, is_missed))):
            unseen = []
        else:
            for place in itertools.compress(itertools.count(), is_missed):
                found[place] = self._find_alike(values[place])
            unseen = [value for value, place in zip(values, found, strict=True) if place is np.nan]
        if found.count(np.nan) == len(values):
            self._check_kind(values)
        if unseen:
            self._check_case(unseen)
        return found

    def _are_plainly_new(self, values: list[Any]) -> bool:
        """Whether none can be a level that is spelled otherwise: a quick way out for identifiers."""
        if self._cases & _cases(values) and all(map(_ORDINARY.fullmatch, values)):
            return True
        return (
            set(map(type, values)) == {str}
            and "".join(values).isascii()
            and self._by_lower_case.keys().isdisjoint(map(str.lower, map(str.strip, values)))
            and (len(self._texts) == len(self._by_meaning) or all(map(_ORDINARY.fullmatch, values)))
        )

    @cached_property
    def _cases(self) -> set[str]:
        return _cases(self.levels)

    @cached_property
    def _by_meaning(self) -> dict[Any, int | None]:
        """None where two levels mean the same, as 007 and 7 do."""
        places: dict[Any, int | None] = {}
        for place, meaning in enumerate(map(_meaning, self.levels)):
            places[meaning] = None if meaning in places else place
        return places

    @cached_property
    def _texts(self) -> list[str]:
        return [meaning for meaning in self._by_meaning if isinstance(meaning, str)]

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {text.casefold(): text for text in self._texts}

    def _find_alike(self, value: Any) -> float:
        place = self._by_meaning.get(_meaning(value))
        if place is None:
            return np.nan
        level = self.levels[place]
        if isinstance(value, str) and isinstance(level, str) and _PADDED.match(value):
            # A code may lose its zeros on the way, but it gains none.
            return place if value.strip() == level.strip() else np.nan
        return place

    def _check_kind(self, values: list[Any]) -> None:
        """Labels that were replaced by their codes, or the reverse, would all pass as unseen."""
        if all(isinstance(value, numbers.Real) for value in values):
            if len(self._texts) == len(self._by_meaning):
                raise changed_kind(self.name, "text", f"numbers such as {values[0]!r}")
        elif isinstance(self.levels[0], numbers.Real) and isinstance(self.levels[-1], numbers.Real):
            meanings = list(map(_meaning, values))
            if all(isinstance(own, str) and own.lower() not in GAPS_AMONG_NUMBERS for own in meanings):
                raise changed_kind(self.name, "numbers", f"text such as {values[0]!r}")

    def _check_case(self, unseen: list[Any]) -> None:
        if len(self._by_lower_case) < len(self._texts):  # case tells some levels apart, so it is no slip
            return
        for value in unseen:
            if isinstance(value, str) and (level := self._by_lower_case.get(value.strip().casefold())):
                warnings.warn(
                    f"Column {self.name!r} holds levels that differ only in case from those in training, "
                    f"such as {value!r} for {level!r}. They count as missing: spell them as in training.",
                    stacklevel=2,
                )
                return
