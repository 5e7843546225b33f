"""Telling a row of totals by its sums."""

import re

import numpy as np
import polars as pl

from oobforest.compiled.buffers import Array
from oobforest.data.cells import read_numbers
from oobforest.data.spelling import COMMA, POINT

_LABEL = re.compile(r"\s*((grand|sub)[ -]?)?(totals?|sum|average|mean)\b", re.IGNORECASE)
_MEAN = re.compile(r"\s*(average|mean)\b", re.IGNORECASE)
_LABEL_CELLS = 3  # at the start of a row
_NUMBER = re.compile(r"[-+(\s$€£¥₹]*\d[\d\s.,'\u2019]*+(?:[eE][-+]?\d+)?[)\s%$€£¥₹]*")
_MOST_COLUMNS = 8  # of numbers: evidence enough
# How many numbers other than 0 must add up before it is no accident, with and without a label.
_FEWEST_MARKED, _FEWEST_BARE = 2, 5
_ROUNDING = 0.005  # the most by which a total may be off, as a share of it


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def has_label(cells: list[str]) -> bool:
    return any(map(_LABEL.match, cells[:_LABEL_CELLS]))


class Sums:
    """Of the columns of numbers so far. The decimal mark is not known yet, so there is a row for each."""

    def __init__(self, sample: list[list[str]]) -> None:
        numeric = [
            place
            for place, cells in enumerate(zip(*sample, strict=True))
            if 2 * sum(map(is_number, cells)) > sum(bool(cell.strip()) for cell in cells)
        ]
        half = _MOST_COLUMNS // 2
        self._columns = sorted({*numeric[:half], *numeric[-half:]})
        self._sums, self._counts, self._nonzero, self._largest = np.zeros((4, 2, len(self._columns)))

    def read(self, frame: pl.DataFrame) -> Array:
        """Decimal marks by columns by rows."""
        numbers = np.empty((2, len(self._columns), len(frame)))
        for place, column in enumerate(self._columns):
            cells = frame.to_series(column)
            plain = cells.cast(pl.Float64, strict=False)
            numbers[:, place] = plain.to_numpy()
            if plain.has_nulls() and cells.filter(plain.is_null()).str.contains(r"\d").any():
                bare = cells.str.strip_chars()
                numbers[:, place] = [read_numbers(bare, mark).to_numpy() for mark in (POINT, COMMA)]
        return numbers

    def add(self, numbers: Array) -> None:
        is_known = np.isfinite(numbers)
        known = np.where(is_known, numbers, 0)
        with np.errstate(over="ignore", invalid="ignore"):
            self._sums += known.sum(axis=2)
        self._counts += is_known.sum(axis=2)
        self._nonzero += np.count_nonzero(known, axis=2)
        self._largest = np.maximum(self._largest, np.abs(known).max(axis=2, initial=0))

    def are_in(self, cells: list[str], numbers: Array) -> bool:
        """Whether a row holds these sums, or says that it holds their means and does."""
        # A label is never enough, but it lowers the proof that is needed. So does a first cell out of place.
        is_named, first = has_label(cells), cells[0].strip()
        is_marked = is_named or not first or (0 in self._columns and first.isalpha())
        is_filled = np.isfinite(numbers).any(axis=0)
        decimals = [re.search(r"[.,](\d+)\D*$", cells[column]) for column in self._columns]
        unit = np.array([10.0 ** -len(found[1]) if found else float(is_marked) for found in decimals])
        with np.errstate(all="ignore"):
            if any(map(_MEAN.match, cells[:_LABEL_CELLS])):
                is_mean = np.abs(numbers - self._sums / self._counts) <= 0.51 * unit
                return bool(is_filled.any() and is_mean.any(axis=0)[is_filled].all())
            slack = np.minimum(unit * np.sqrt(self._counts), _ROUNDING * np.abs(numbers))
            adds_up = np.abs(numbers - self._sums) <= slack + 1e-9 * np.abs(numbers)
        adds_up &= np.isfinite(numbers) & (numbers != 0)
        adds_up &= self._nonzero >= (_FEWEST_MARKED if is_marked else _FEWEST_BARE)
        # Small numbers of both signs often equal their sum by accident.
        stands_out = bool((adds_up & (np.abs(numbers) > self._largest)).any())
        matches = int(adds_up.any(axis=0).sum())
        are_all = matches == is_filled.sum() > 0
        if is_named:
            return bool(stands_out or are_all)
        return stands_out and bool(are_all or matches >= 2)  # the other cells may be rates
