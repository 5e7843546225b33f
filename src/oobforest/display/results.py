"""How every result prints, shows in a notebook and becomes a frame."""

import html
import importlib.util
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from oobforest.display.text import figure, plain


def make_frame(columns: dict[str, Any], index: Any = None) -> Any:
    library = importlib.import_module("pandas" if importlib.util.find_spec("pandas") else "polars")
    frame = library.DataFrame(
        {name: list(cells) if np.asarray(cells).dtype == object else cells for name, cells in columns.items()}
    )
    return frame if index is None else frame.set_axis(index)


class Result(ABC):
    _most_rows = 25

    @abstractmethod
    def _headline(self) -> list[str]: ...

    @abstractmethod
    def _columns(self) -> dict[str, Any]:
        """The frame."""

    def _shown(self) -> dict[str, Any]:
        """The table to print."""
        return self._columns()

    def _index(self) -> Any:
        """Of a result with a row for each of the user's: their pandas index, if they have one."""
        return None

    def _notes(self) -> list[str]:
        return []

    def to_frame(self) -> Any:
        """A pandas DataFrame, or a polars one where pandas is not installed."""
        return make_frame(self._columns(), self._index())

    def _parts(self) -> tuple[list[list[str]], list[str]]:
        table = self._shown()
        columns = [[plain(name), *map(figure, cells[: self._most_rows])] for name, cells in table.items()]
        return columns, self._note_hidden(len(next(iter(table.values()), ()))) + self._notes()

    def _note_hidden(self, n_rows: int) -> list[str]:
        hidden = n_rows - self._most_rows
        return [f"... and {hidden:,} more in to_frame()"] if hidden > 0 else []

    def table_lines(self) -> list[str]:
        columns = [
            [cell if len(cell) <= 44 else cell[:41] + "..." for cell in cells] for cells in self._parts()[0]
        ]
        padded = [
            [(str.rjust if place else str.ljust)(cell, max(map(len, cells))) for cell in cells]
            for place, cells in enumerate(columns)
        ]
        return ["  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True)]

    def __repr__(self) -> str:
        return "\n".join([*map(plain, self._headline()), *self.table_lines(), *map(plain, self._parts()[1])])

    def _repr_html_(self) -> str:
        def tag(name: str, text: str) -> str:
            return f"<{name}>{html.escape(text)}</{name}>"

        (columns, notes), (title, *lines) = self._parts(), self._headline()
        rows = [
            "".join(tag("td" if place else "th", cell) for cell in row)
            for place, row in enumerate(zip(*columns, strict=True))
        ]
        table = "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>" if rows else ""
        parts = [
            tag("strong", title),
            *(tag("div", line) for line in lines),
            table,
            *(tag("p", note) for note in notes),
        ]
        return f"<div>{''.join(parts)}</div>"
