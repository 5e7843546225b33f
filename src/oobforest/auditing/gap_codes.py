"""Numbers such as -200 or 999 that stand for a gap."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Finding
from oobforest.auditing.outcomes import Outcome
from oobforest.auditing.remedies import Remedy
from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.data.spelling import NUMERIC
from oobforest.tasks.base import NUMBERS

_FEWEST_CELLS = 3
_NEIGHBOURS = 4  # the steps between the next values, which show how far apart values lie in this tail
_APART = 3


def gap_codes(context: AuditContext) -> Iterator[Finding]:
    """A code is the same number in several columns, and lies far from all the other values of each."""
    rows = context.refits.sample()
    numeric = [
        c for c in sorted(set(context.features) & set(context.searchable)) if context.kind(c) == NUMERIC
    ]
    columns: dict[int | None, Array] = {column: context.column(column)[rows] for column in numeric}
    if NUMBERS in context.task.offers:
        columns[None] = context.training.y[rows, 0]
    ends: dict[float, dict[int | None, bool]] = defaultdict(dict)
    for column, values in columns.items():
        for code, is_far in _repeated_ends(values):
            ends[code][column] = is_far
    for code, places in ends.items():
        if sum(places.values()) >= 2:
            # 0 is also an ordinary least value, so it is named only where it lies far from the rest.
            yield _finding(context, code, [column for column, is_far in places.items() if is_far or code])


def _repeated_ends(values: Array) -> Iterator[tuple[float, bool]]:
    """The least and the greatest value if they repeat, and whether each is cut off from the rest."""
    for sign in (1, -1):
        end = np.fmin.reduce(sign * values)
        if np.count_nonzero(sign * values == end) < _FEWEST_CELLS:
            continue
        rest = sign * values[sign * values > end]
        distinct = np.unique(rest)
        if len(distinct) > _NEIGHBOURS:
            usual = max(
                _APART * np.diff(distinct[: _NEIGHBOURS + 1]).mean(), np.ptp(np.quantile(rest, [0.25, 0.75]))
            )
            yield sign * float(end) + 0.0, bool(distinct[0] - end > usual)


def _finding(context: AuditContext, code: float, columns: list[int | None]) -> Finding:
    names, text = [context.names[column] for column in columns if column is not None], f"{code:.12g}"
    message = f"{text} seems to stand for a gap in {listing(names)}: it lies far from the other values."
    finding = Finding("missing", names, message, {"code": code}, remedy=Remedy(missing=[text]))
    if None in columns:
        own = context.own
        measured = own.observed.y[:, 0] != code
        rest = Outcome.of(context.observed, own.rows[measured], own.estimates[measured])
        finding.message += (
            f" It is the target in {1 - measured.mean():.1%} of the rows, and on the others "
            f"{context.metric_name} is {context.shown(rest)}, beside {context.shown(own)} on all."
        )
        finding.scores |= {"all_rows": context.score(own), "measured_rows": context.score(rest)}
        finding.serious = context.drop(own, rest).matters()
    finding.message += f" If so, make those cells empty (--missing={text})."
    return finding
