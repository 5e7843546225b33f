"""Whether text holds numbers or dates. Ordinary text is ruled out here, before polars is imported."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from oobforest.compiled.buffers import Array
from oobforest.data.spelling import GAPS_AMONG_NUMBERS, MONTH_NAMES, is_mostly_readable

if TYPE_CHECKING:
    from oobforest.data.parsing import Parsed

# Everything that can be read as a number or a date matches this. Codes such as 17-000003 do not.
_MAY_BE_READ = re.compile(
    rf"\s*(?:true|false|[+-]?inf(?:inity)?)\s*"
    rf"|(?=\D*\d)(?!.*\d-\d{{5}})(?:[-+−\d\s.,:/()'\u2019$€£¥₹%]++|(?<=[\d.])[etz]|utc|[ap]m|(?:{MONTH_NAMES})[a-z]*+)++",
    re.IGNORECASE,
)


def is_ordinary(values: Sequence[str], counts: Array) -> bool:
    """Whether there are surely too many words among these distinct values. A few of them mostly tell."""
    rows, stray_rows, words, candidates = int(counts.sum()), 0, 0, len(values)
    for value, count in zip(values, counts, strict=True):
        if _MAY_BE_READ.fullmatch(value):
            continue
        candidates -= 1
        if value.strip().lower() not in GAPS_AMONG_NUMBERS:
            stray_rows, words = stray_rows + int(count), words + 1
        if not is_mostly_readable(rows, stray_rows, words, candidates):
            return True
    return not candidates


def type_text(values: Sequence[str], counts: Array) -> "Parsed | None":
    """Distinct values, and how many rows hold each, as numbers or dates. None for a category."""
    if is_ordinary(values, counts):
        return None
    from oobforest.data.parsing import cells_of, type_cells

    return type_cells(cells_of(values), lambda chosen: int(counts[chosen.to_numpy()].sum()))
