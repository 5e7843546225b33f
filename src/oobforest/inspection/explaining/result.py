"""The result of `explain`."""

import importlib.util
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.results import Result, make_frame
from oobforest.display.text import figure
from oobforest.inspection.explaining import plots
from oobforest.inspection.explaining.cells import Cells, as_numbers, as_text
from oobforest.inspection.explaining.channels import Channels
from oobforest.primitives.random import generator
from oobforest.runtime.threads import slices

_CELLS_AT_ONCE = 2**20
_MOST_DOTS = 1000  # rows in a summary plot


@dataclass(repr=False, eq=False)
class Explanation(Result):
    """SHAP values: what each column adds to each row's prediction.

    Wherever a method takes `about`, that is a class or the number of an output. By default it is the rarer of
    two classes, each row's predicted class if there are more, or the first output.

    Attributes:
        values: Rows by columns, and by `labels` if there are any. NaN for a row with no jury.
        base: Rows, by `labels`: the prediction before any column is known. `base + values.sum(axis=1)` is the
            prediction, or the probability of each class.
        names: Of the columns.
    """

    values: Array
    base: Array
    names: list[str]
    channels: Channels
    cells: Cells | None = None
    index: Any = None
    out_of_bag: bool = False
    note: str = ""

    @property
    def labels(self) -> list[Any]:
        """The classes or outputs of the last axis; (output, class) pairs for several columns of classes."""
        return list(self.channels.labels)

    def reasons(self, top: int = 3, *, about: Any = None) -> Any:
        """A frame of the columns that move each row's prediction most, up or down.

        For each place it has `reason_1` (the column's name), `value_1` (the row's cell) and `effect_1` (the
        SHAP value). A column that adds nothing is no reason, and leaves its place empty.
        """
        # A column of polars holds only one type.
        columns = self.reason_columns(top, about, text=importlib.util.find_spec("pandas") is None)
        return make_frame(columns, self.index)

    def reason_columns(self, top: int, about: Any = None, text: bool = True) -> dict[str, Array]:
        """The columns of `reasons`. With `text`, cells are strings."""
        top, n_rows = min(_check_top(top), len(self.names)), len(self.values)
        (names, cells), labels = np.full((2, top, n_rows), None), np.full(n_rows, None)
        effects, choices = np.full((top, n_rows), np.nan), np.fromiter(self.channels.labels or [None], object)
        for stretch in slices(n_rows, 1 + _CELLS_AT_ONCE // self.values[0].size):
            rows = np.arange(stretch.start, stretch.stop)
            values, _, channels = self._about(rows, about)
            order = np.argsort(-abs(values), axis=1, stable=True)[:, :top]
            found, places = np.nonzero(abs(np.take_along_axis(values, order, axis=1)) > 0)
            columns, at = order[found, places], (places, rows[found])
            names[at], effects[at] = np.array(self.names, object)[columns], values[found, columns]
            covered = ~np.isnan(values[:, 0])
            labels[rows[covered]] = choices[channels[covered]]
            if self.cells is not None and len(found):
                distinct, which = np.unique(columns, return_inverse=True)
                quoted = np.array(self.cells.take(rows, distinct), object)[which, found]
                cells[at] = list(map(as_text, quoted)) if text else quoted
        frame = {self.channels.noun: labels} if self.channels.labels else {}
        for place in range(top):
            parts = {"reason": names, "value": cells, "effect": effects}
            frame |= {f"{name}_{place + 1}": part[place] for name, part in parts.items()}
        return frame

    def plot(self, row: int | None = None, ax: Any = None, *, about: Any = None, top: int = 10) -> Any:
        """Draw one row's waterfall, or a summary of all rows, and return the axes.

        Args:
            row: A position.
            ax: Matplotlib axes; by default, new ones.
            about: A class or an output.
            top: How many columns to show.
        """
        _check_top(top)
        if row is None:
            return self._plot_summary(ax, self.channels.find(about), top)
        if not isinstance(row, int | np.integer):
            raise ValueError(
                f"row must be a position, not {row!r}. For a label, pass X.index.get_loc(label)."
            )
        if not -len(self.values) <= row < len(self.values):
            raise IndexError(f"There is no row at position {row}: {len(self.values):,} were explained.")
        row = int(row) % len(self.values)
        (values,), (base,), (channel,) = self._about(np.array([row]), about)
        if np.isnan(base):
            raise ValueError(f"Row {row} has no jury. To explain it with every tree, pass it as X.")
        order = np.argsort(-abs(values), stable=True)[:top]
        names, cells = [self.names[column] for column in order], self._texts(row, order)
        title = f"Row {row if self.index is None else self.index[row]}" + ", out of bag" * self.out_of_bag
        return plots.waterfall(ax, base, values, order, names, cells, title, self.channels.describe(channel))

    def _plot_summary(self, ax: Any, channel: int | None, top: int) -> Any:
        rows = np.flatnonzero(self._covered)
        if not len(rows):
            raise ValueError("No row has a jury. Raise n_estimators, or pass X.")
        sizes = self._sizes(channel)
        order = np.argsort(-sizes.sum(axis=1), stable=True)[:top]
        names, what = [self.names[column] for column in order], self.channels.describe(channel)
        title = "SHAP values" + ", out of bag" * self.out_of_bag
        if channel is None:
            return plots.stacked_bars(ax, sizes[order], names, self.labels, title, what)
        if len(rows) > _MOST_DOTS:
            rows = generator().choice(rows, _MOST_DOTS, replace=False)
        cells = None if self.cells is None else self.cells.take(rows, order)
        return plots.swarm(ax, self._cube[rows[:, None], order, channel], names, cells, title, what)

    def to_frame(self, *, about: Any = None) -> Any:
        """The values of one class or output. With many and no `about`, of all, as "column (class)"."""
        return make_frame(self._columns(about), self.index)

    def to_shap(self, *, about: Any = None) -> Any:
        """A `shap.Explanation`, for shap's plots. They draw one class: pass `about`, or slice `[:, :, k]`."""
        import shap

        values, base = self.values, self.base
        more: dict[str, Any] = {}
        if about is not None:
            values, base = values[:, :, self.channels.find(about)], base[:, self.channels.find(about)]
        elif self.labels:
            more["output_names"] = list(map(str, self.labels))
        if self.cells is not None:
            cells = self.cells.take(np.arange(len(values)), np.arange(len(self.names)))
            more["data"] = np.column_stack([as_numbers(own)[0] for own in cells])
            if any(own.dtype == object for own in cells):
                more["display_data"] = np.column_stack([_for_display(own) for own in cells])
        return shap.Explanation(values, base, feature_names=list(self.names), **more)

    @property
    def _cube(self) -> Array:
        return self.values.reshape(*self.values.shape[:2], -1)

    @property
    def _covered(self) -> Array:
        return ~np.isnan(self._cube[:, 0, 0])

    def _about(self, rows: Array, about: Any) -> tuple[Array, Array, Array]:
        """Some rows' values and base in the channel that each is about, and that channel."""
        values, base, places = self._cube[rows], self.base[rows].reshape(len(rows), -1), np.arange(len(rows))
        channels = self.channels.by_row(about, base + values.sum(axis=1))
        return values[places, :, channels], base[places, channels], channels

    def _sizes(self, channel: int | None) -> Array:
        """Columns by channels: the mean absolute value."""
        values = self._cube if channel is None else self._cube[:, :, channel, None]
        parts = slices(len(values), 1 + _CELLS_AT_ONCE // values[0].size)
        total = sum(np.nansum(abs(values[part.start : part.stop]), axis=0) for part in parts)
        return np.asarray(total) / max(self._covered.sum(), 1)

    def _texts(self, row: int, columns: Array) -> list[str] | None:
        if self.cells is None:
            return None
        return [as_text(own[0]) or "missing" for own in self.cells.take(np.array([row]), columns)]

    def _columns(self, about: Any = None) -> dict[str, Any]:
        channel = self.channels.find(about)
        if about is not None or self._cube.shape[2] == 1 or len(self.labels) == self.channels.n_choices == 2:
            return dict(zip(self.names, self._cube[:, :, channel or 0].T, strict=True))
        return {
            f"{name} ({label})": self._cube[:, column, place]
            for place, label in enumerate(self.labels)
            for column, name in enumerate(self.names)
        }

    def _headline(self) -> list[str]:
        if len(self.values) == 1 and self._covered[0]:
            (values,), (base,), (channel,) = self._about(np.array([0]), None)
            what = self.channels.describe(channel)
            return [
                f"SHAP values: the {what} is {figure(base + values.sum())}, from a base of {figure(base)}"
            ]
        how = "each by its jury" if self.out_of_bag else "by every tree"
        return [
            f"SHAP values of {len(self.values):,} rows, {how}",
            f"Mean effect, up or down, on the {self.channels.describe(self.channels.usual)}",
        ]

    def _shown(self) -> dict[str, Any]:
        one_row = len(self.values) == 1
        effects = (
            self._about(np.array([0]), None)[0][0]
            if one_row
            else self._sizes(self.channels.usual).mean(axis=1)
        )
        order = np.argsort(-abs(effects), stable=True)
        table: dict[str, Any] = {"feature": [self.names[column] for column in order]}
        if one_row and self.cells is not None:
            table["value"] = self._texts(0, order[: self._most_rows])
        return table | {"effect": effects[order]}

    def _notes(self) -> list[str]:
        lacking = len(self.values) - int(self._covered.sum())
        notes = [f"Rows with no jury, whose values are NaN: {lacking:,}"] if lacking else []
        return [*notes, self.note] if self.note else notes


def _check_top(top: int) -> int:
    if not isinstance(top, int | np.integer) or top < 1:
        raise ValueError(f"top must be a whole number from 1, not {top!r}.")
    return int(top)


def _for_display(cells: Array) -> Array:
    """shap formats numbers itself, and wants all else as text."""
    shown = [cell if isinstance(cell, int | float) else as_text(cell) or "missing" for cell in cells.tolist()]
    return np.array(shown, object)
