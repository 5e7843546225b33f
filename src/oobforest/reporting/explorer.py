"""The rows that the page shows one by one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.vectors import CATEGORY, DATE
from oobforest.display.text import figure
from oobforest.ensemble.jury import member_estimates
from oobforest.ensemble.oob import OutOfBag
from oobforest.inspection.related import dense
from oobforest.metrics.lookup import smooth_loss
from oobforest.sampling.draw import ASIDE, OUT_OF_BAG
from oobforest.tasks.base import LABELS

_WORST, _ROWS, _MEMBERS = 10, 150, 300


def worst_rows(oob: OutOfBag) -> Array:
    losses = smooth_loss(oob.ensemble.task).losses(oob.observed, oob.judged)
    return np.flatnonzero(oob.covered)[np.argsort(-losses, stable=True)[:_WORST]]


def _verdicts(oob: OutOfBag, rows: Array) -> list[list[str]]:
    """Each row's target and prediction, as text."""
    task, estimates = oob.ensemble.task, oob.estimates[rows]
    said = [figure(label) for label in task.predictions(estimates)]
    if LABELS in task.offers:
        said = [f"{label} ({chance:.0%})" for label, chance in zip(said, estimates.max(axis=1), strict=True)]
    actual = map(figure, task.decode(oob.training.y[rows]))
    return [
        [own, guess if known else "no jury"]
        for own, guess, known in zip(actual, said, oob.covered[rows], strict=True)
    ]


def worst_table(
    oob: OutOfBag, take: Callable[[Array], Any], columns: list[int], numbers: Array
) -> list[dict[str, Any]]:
    """`take` gives rows of the user's table, since a model may hold only stand-ins for their values."""
    table, rows = oob.training.table, worst_rows(oob)
    matrix = dense(table.schema.encode(take(rows))[:, columns]) if table.schema else np.empty((len(rows), 0))

    def cell(column: int, value: float) -> str:
        assert table.schema is not None
        if np.isnan(value):
            return ""
        if table.schema.kind(column) == DATE:
            return str(np.datetime64(int(value), "s")).replace("T", " ").removesuffix(" 00:00:00")
        return (
            figure(table.schema.levels[column][int(value)])
            if table.schema.kind(column) == CATEGORY
            else f"{value:.7g}"
        )

    return [
        {"number": int(numbers[row]), "cells": [*verdict, *map(cell, columns, values)]}
        for row, verdict, values in zip(rows, _verdicts(oob, rows), matrix, strict=True)
    ]


def grid_of(oob: OutOfBag, numbers: Array) -> dict[str, Any]:
    """The worst rows and an even spread of the others, against the first members."""
    training, task = oob.training, oob.ensemble.task
    spread = training.bags.present[np.linspace(0, len(training.bags.present) - 1, _ROWS - _WORST).astype(int)]
    rows, members = np.union1d(worst_rows(oob), spread), np.arange(min(len(oob.ensemble), _MEMBERS))
    bags = np.array([training.bags.draw(range(member, member + 1))[0, rows] for member in members]).T
    said = member_estimates(oob.ensemble, members, training.table.take(rows), len(rows))
    votes = said[:, :, 0].T if LABELS not in task.offers else said.argmax(axis=2).T
    states = np.select([bags == OUT_OF_BAG, bags == ASIDE], ["j", "a"], "d")
    return {
        "members": len(oob.ensemble),
        "classes": None if LABELS not in task.offers else [figure(label) for label in task.classes[0]],
        "rows": [
            {
                "number": int(numbers[row]),
                "actual": actual,
                "predicted": predicted,
                "jury": int(oob.votes.sizes[row]),
                "states": "".join(states[place]),
                "votes": [float(f"{vote:.6g}") for vote in votes[place, bags[place] == OUT_OF_BAG]],
            }
            for place, (row, (actual, predicted)) in enumerate(zip(rows, _verdicts(oob, rows), strict=True))
        ],
    }
