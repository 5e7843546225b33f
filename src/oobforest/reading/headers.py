"""Finding a table's header below its titles."""

import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

LINE = "\0line"  # the column that says where each row is in the file


class Rows(NamedTuple):
    lines: Sequence[int]
    cells: list[list[str]]


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * (width - len(cells)))[:width]


def folded(name: str) -> str:
    return tidy(name).casefold()


def count_named(cells: list[str], expected: Collection[str]) -> int:
    """`expected` names are folded."""
    return len({name for name in map(folded, cells) if name in expected})


def find_header(rows: list[list[str]], expected: Collection[str]) -> int:
    """The first of these filled rows that is about as wide as the rest, and has the most expected names."""
    widths = list(map(count_filled, rows))
    usual = sorted(widths)[len(widths) // 2]
    best, most = -1, -1
    for place, cells in enumerate(rows):
        if 2 * widths[place] > usual and (named := count_named(cells, expected)) > most:
            best, most = place, named
        if most == len(expected):
            break
    return best
