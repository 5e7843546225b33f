"""Who gives each row its values when a set of columns is perturbed."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import ndtri

from oobforest.compiled.buffers import Array
from oobforest.data.tables import Table
from oobforest.estimators.forests import RandomForestClassifier, RandomForestRegressor
from oobforest.inspection.related import (
    MOST_COLUMNS,
    association,
    by_frequency,
    categories_among,
    dense,
    ranked,
    sample_of,
)
from oobforest.sampling.samplers import Subsample

Donors: TypeAlias = Callable[[list[int], range], Array]  # from some sets and rows to a row for each pair

_NEIGHBOURS = 4
_PREDICTORS = 8
_MOST_CLASSES = 30


def anyone(n_sets: int, n_rows: int, present: Array, random: np.random.Generator) -> Donors:
    """One shuffle of all rows, turned by another amount for each set. Groups and blocks do not confine it."""
    order, places = random.permutation(present).astype(np.int32), np.zeros(n_rows, np.int32)
    places[order] = np.arange(len(order))
    turns, twice = random.integers(1, max(len(order), 2), n_sets, np.int32), np.tile(order, 2)
    return lambda sets, rows: twice[places[rows.start : rows.stop] + turns[sets, None]]


def neighbours(lines: list[Array], n_rows: int, random: np.random.Generator) -> Donors:
    """Each row's donor stands near it in its set's line."""
    table = np.tile(np.arange(n_rows, dtype=np.int32), (len(lines), 1))
    for donors, line in zip(table, lines, strict=True):
        # The line is cut into short runs. Each run is shuffled, and passes its values round in a ring.
        places = np.arange(len(line))
        runs = (places + random.integers(_NEIGHBOURS)) // _NEIGHBOURS
        shuffled = line[np.argsort(runs + random.random(len(line)))]
        is_last = np.append(runs[1:] != runs[:-1], True)
        donors[shuffled] = shuffled[np.where(is_last, np.searchsorted(runs, runs), places + 1)]
    return lambda sets, rows: table[sets, rows.start : rows.stop]


def line_up(
    table: Table, present: Array, sets: list[list[int]], random: np.random.Generator, n_jobs: int | None
) -> list[Array]:
    """For each set, the rows in order of what the other columns say about it.

    A small forest predicts the set, out of bag, so that no row's own value has a say in its place.
    """
    if table.schema is None:
        raise ValueError("Conditional importance needs columns of numbers, dates or categories.")
    columns = np.arange(table.schema.n_columns)
    if len(columns) > MOST_COLUMNS:
        raise ValueError(
            f"Conditional importance takes at most {MOST_COLUMNS:,} columns. "
            "Use method='permutation' to pick some."
        )
    matrix, is_category = dense(table.matrix(present)), categories_among(table.schema, columns)
    strength = association(*sample_of(table, present, columns))  # type: ignore[misc]
    scores, lines = _normal_scores(matrix), []
    matrix = np.where(is_category | np.isnan(matrix), matrix, scores)  # only the order of numbers may matter
    for own in sets:
        others = np.setdiff1d(columns, own)
        others = others[np.argsort(-strength[own].max(axis=0)[others], stable=True)[:_PREDICTORS]]
        keys = [random.random(len(present))]
        if len(others):
            settings = {
                "n_estimators": 16,
                "sampler": Subsample(min(0.3, 2000 / len(present))),
                "min_samples_leaf": 5,
                "max_features": 0.75 if len(others) > 4 else 1.0,
                "categorical_features": is_category[others],
                "n_jobs": n_jobs,
                "random_state": int(random.integers(2**31)),
            }
            if len(own) == 1 and is_category[own[0]]:
                keys += _likeliest_level(matrix[:, others], matrix[:, own[0]], settings)
            else:
                numbers = scores[:, others[~is_category[others]]]
                keys.append(_expected_score(matrix[:, others], numbers, scores[:, own], settings))
        lines.append(present[np.lexsort(keys)])
    return lines


def _likeliest_level(others: Array, own: Array, settings: dict) -> list[Array]:
    """Keys to sort by, the primary one last."""
    codes = by_frequency(own, min(_MOST_CLASSES, len(own) // 4))
    chances = RandomForestClassifier(**settings).fit(others, codes).oob_.probabilities
    return [chances.max(axis=1), chances.argmax(axis=1)]


def _expected_score(others: Array, numbers: Array, own: Array, settings: dict) -> Array:
    """A linear fit, which follows a plain correlation best, plus a forest on its residuals."""
    leading = own @ np.linalg.eigh(own.T @ own)[1][:, -1]
    line = numbers @ np.linalg.lstsq(numbers.T @ numbers, numbers.T @ leading)[0]
    rest = np.nan_to_num(RandomForestRegressor(**settings).fit(others, leading - line).oob_.predictions)
    return line + rest * np.clip(np.sum(rest * (leading - line)) / (np.sum(rest**2) or 1), 0, 1)


def _normal_scores(matrix: Array) -> Array:
    ranks = ranked(matrix)
    scores = ndtri(0.5 + ranks / np.maximum(np.abs(ranks).max(axis=0), 1e-300) * (0.5 - 0.5 / len(ranks)))
    return scores - scores.mean(axis=0)
