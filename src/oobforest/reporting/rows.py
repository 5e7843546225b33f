"""The rows that the page shows one by one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.text import figure, plain
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.inspection.ranking import Importance
from oobforest.metrics.lookup import smooth_loss
from oobforest.reporting.cells import exact, names_of, texts_of
from oobforest.reporting.juries import bag_states, tallies
from oobforest.reporting.reasons import reasons_of
from oobforest.reporting.wording import Words, share
from oobforest.tasks.base import LABELS, SURVIVAL

_WORST, _FEWEST_ROWS, _MOST_ROWS = 10, 20, 150
# A wide table and a large forest get fewer rows: the first would swell the page, and the second takes long
# to explain.
_CELLS, _NODE_VISITS = 40_000, 10**8
_MOST_COLUMNS = _CELLS // _FEWEST_ROWS


def worst_rows(oob: OutOfBag) -> Array:
    losses = smooth_loss(oob.task).losses(oob.observed, oob.judged)
    return np.flatnonzero(oob.covered)[np.argsort(-losses, stable=True)[:_WORST]]


def _held_rows(oob: OutOfBag, worst: Array) -> Array:
    """The worst, and an even spread of the others."""
    ensemble, present = oob.ensemble, oob.training.bags.present
    count = min(_MOST_ROWS, _CELLS // len(ensemble.names))
    if isinstance(ensemble, Forest):
        count = min(count, _NODE_VISITS // len(ensemble.trees.nodes))
    spread = np.linspace(0, len(present) - 1, max(count, _FEWEST_ROWS) - _WORST).astype(int)
    return np.union1d(worst, present[spread])


def _actual(oob: OutOfBag, rows: Array) -> list[str]:
    targets = oob.task.decode(oob.training.y[rows])
    if SURVIVAL in oob.task.offers:
        return [f"{'event at' if seen else 'no event by'} {exact(time)}" for seen, time in targets]
    if LABELS in oob.task.offers:
        return list(map(exact, targets))
    return [f"{number:,}".removesuffix(".0") for number in targets.tolist()]


def _predicted(oob: OutOfBag, rows: Array) -> list[str]:
    task, estimates = oob.task, oob.estimates[rows]
    if LABELS not in task.offers:
        return ["risk " * (SURVIVAL in task.offers) + figure(own) for own in task.predictions(estimates)]
    channels = task.likeliest(estimates)[:, 0]
    return [
        f"{exact(task.stratum_names[channel])} ({share(chances[channel])})"
        for channel, chances in zip(channels, estimates, strict=True)
    ]


def row_data(
    fitted: Fitted, take: Callable[[Array], Any], numbers: Array, ranking: Importance, words: Words
) -> dict[str, Any]:
    """What explorer.js shows. `take` gives rows of the user's table, of which a model holds only ranks."""
    oob = fitted.require_oob()
    worst = worst_rows(oob)
    rows = _held_rows(oob, worst)
    table, reasons = take(rows), reasons_of(fitted, rows, words)
    names = names_of(table, ranking.names)
    positions = {name: column for column, name in enumerate(names)}
    sources = [positions.get(name, feature) for feature, name in enumerate(ranking.names)]
    steps = [step for own in reasons if own for step in own["steps"] if step["column"] is not None]
    columns = list(range(len(names)))
    if len(columns) > _MOST_COLUMNS:
        features = [*ranking.order[:_MOST_COLUMNS], *(step["column"] for step in steps)]
        columns = sorted({sources[feature] for feature in features})
    places = {column: place for place, column in enumerate(columns)}
    for step in steps:
        step["column"] = places[sources[step["column"]]]
    fields = {
        "number": numbers[rows].tolist(),
        "actual": _actual(oob, rows),
        "predicted": _predicted(oob, rows),
        "jury": oob.votes.sizes[rows].tolist(),
        "votes": tallies(oob, rows),
        "reasons": reasons,
        "states": bag_states(oob, rows),
        "values": list(zip(*(texts_of(table, column) for column in columns), strict=True)),
    }
    return {
        "members": len(oob.ensemble),
        "member": words.member,
        "columns": [plain(names[column]) for column in columns],
        "n_columns": len(names),
        "top": [places[sources[feature]] for feature in ranking.order[:4]],
        "worst": np.searchsorted(rows, worst).tolist(),
        "rows": [dict(zip(fields, own, strict=True)) for own in zip(*fields.values(), strict=True)],
    }
