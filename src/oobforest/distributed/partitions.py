"""A table in Dask partitions, and pools: samples of all partitions that fit in one worker.

Whether a row is in a pool follows from a hash, so each partition can tell by itself. A tree's bag is drawn
from its pool, and its jury is every row, or group, outside that pool.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data import limits
from oobforest.data.fingerprints import hash_texts, scramble
from oobforest.data.schema import Schema
from oobforest.data.vectors import read_complete
from oobforest.distributed.schema import merge_surveys, survey_columns
from oobforest.metrics.scores import Observed
from oobforest.runtime.threads import slices
from oobforest.sampling.samplers import DRAWN_SHARE
from oobforest.tasks.base import Task

_CELLS_PER_CHUNK = 2**19


class Piece(NamedTuple):
    """Some rows, encoded."""

    matrix: Array
    y: Array
    weights: Array
    row_hashes: Array
    unit_hashes: Array  # of the row's group, or of the row

    def take(self, rows: Array) -> "Piece":
        return Piece(*(part[rows] for part in self))

    @classmethod
    def join(cls, pieces: list["Piece"]) -> "Piece":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


def chance(keys: Array, seed: int, stream: int) -> Array:
    """A number in [0, 1) for each key."""
    salt = scramble(scramble(np.array([seed + 1], np.uint64)) + np.uint64(stream))
    return (scramble(keys ^ salt) >> np.uint64(11)) * 2.0**-53


@dataclass(frozen=True)
class Pools:
    seed: int
    share: float  # of the rows
    trees: int  # grown on each pool
    grouped: bool

    def has_unit(self, piece: Piece, pool: int) -> Array:
        return chance(piece.unit_hashes, self.seed, 2 * pool + 1) < (
            DRAWN_SHARE if self.grouped else self.share
        )

    def holds(self, piece: Piece, pool: int) -> Array:
        inside = self.has_unit(piece, pool)
        return (
            inside & (chance(piece.row_hashes, self.seed, 2 * pool + 2) < self.share / DRAWN_SHARE)
            if self.grouped
            else inside
        )

    def juries(self, piece: Piece, n_trees: int) -> Array:
        outside = (
            ~self.has_unit(piece, pool) & (piece.weights > 0) for pool in range(-(-n_trees // self.trees))
        )
        return np.repeat([np.packbits(rows, bitorder="little") for rows in outside], self.trees, axis=0)[
            :n_trees
        ]


class _Survey(NamedTuple):
    n_rows: int
    schema: Any
    target: Task
    moments: Array  # the total weight; then per channel, the weighted mean and variance


def _survey(X: Any, y: Any, weights: Any, categorical: Any, classify: bool) -> _Survey:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a small partition may well have many classes for its rows
        target, values = Task.learn(y, len(X), classify)
    observed = Observed.of(target, values, _read_weights(weights, len(X)))
    total = observed.weights.sum()
    means = observed.baseline()[0] if total else np.zeros(target.channels)
    variances = observed.variances if total and not classify else np.zeros(target.channels)
    return _Survey(
        len(X),
        survey_columns(X, categorical),
        target,
        np.array([np.full(target.channels, total), means, variances]),
    )


def _read_weights(weights: Any, n_rows: int) -> Array:
    values = np.ones(n_rows) if weights is None else read_complete(weights, "sample_weight", n_rows).values
    if values.min() < 0:
        raise ValueError("sample_weight is negative in some rows. Weights must be 0 or more.")
    return values


def _encode(first_key: int, X: Any, y: Any, weights: Any, groups: Any, schema: Schema, target: Task) -> Piece:
    units = rows = scramble(np.arange(len(X), dtype=np.uint64) + np.uint64(first_key))
    if groups is not None:
        labels = read_complete(groups, "groups", len(X), as_category=True)
        units = hash_texts(labels.levels)[labels.values.astype(np.intp)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Piece(schema.encode(X), target.encode(y, len(X)), _read_weights(weights, len(X)), rows, units)


def _chunks(raw: list[Any]) -> Iterator[tuple[int, Any]]:
    """A partition a little at a time, since a worker may have room for little more than the partition."""
    for rows in slices(len(raw[0]), 1 + _CELLS_PER_CHUNK // raw[0].shape[1]):
        yield rows.start, [None if column is None else column.iloc[rows.start : rows.stop] for column in raw]


def _survey_partition(raw: list[Any], categorical: Any, classify: bool) -> list[_Survey]:
    if len({len(column) for column in raw if column is not None}) > 1:
        raise ValueError(
            "X, y, sample_weight and groups differ in the lengths of their partitions. "
            "Take them from one frame."
        )
    return [_survey(X, y, weights, categorical, classify) for _, (X, y, weights, _) in _chunks(raw)]


def _on_partition(
    number: int, raw: list[Any], schema: Schema, target: Task, work: Any, combine: Any, *arguments: Any
) -> Any:
    pieces = (
        _encode((number << 32) + first, X, y, weights, groups, schema, target)
        for first, (X, y, weights, groups) in _chunks(raw)
    )
    return combine([work(piece, *arguments) for piece in pieces])


class Partitions:
    def __init__(self, client: Any, X: Any, beside: dict[str, Any], categorical: Any, classify: bool) -> None:
        """`beside` holds y, sample_weight and groups."""
        for name, column in beside.items():
            if (column is not None or name == "y") and getattr(column, "npartitions", None) != X.npartitions:
                raise ValueError(
                    f"With a Dask DataFrame, {name} must be a Dask Series with the same partitions, "
                    f"such as frame['{name}']."
                )
        columns = [
            [None] * X.npartitions if column is None else column.to_delayed()
            for column in (X, *beside.values())
        ]
        raws = list(map(list, zip(*columns, strict=True)))
        self.client = client
        surveys = self.compute([dask.delayed(_survey_partition)(raw, categorical, classify) for raw in raws])
        self._raws = [raw for raw, survey in zip(raws, surveys, strict=True) if survey]
        surveys = [survey for own in surveys for survey in own]
        if not surveys:
            raise ValueError("X is empty: it has no rows.")
        self.n_rows = sum(survey.n_rows for survey in surveys)
        self.schema = merge_surveys([s.schema for s in surveys])
        self.target = _merge_targets([s.target for s in surveys])
        moments = np.zeros((3, len(surveys), self.target.channels))
        for number, survey in enumerate(surveys):
            known = zip(self.target.classes or [], survey.target.classes or [], strict=True)
            own = np.concatenate([np.isin(every, some) for every, some in known]) if classify else slice(None)
            moments[0, number], moments[1:, number, own] = survey.moments[0, 0], survey.moments[1:]
        if not moments[0].any():
            raise ValueError("Every sample_weight is zero, so there is no row to learn from.")
        self.means = np.average(moments[1], 0, moments[0])  # for classes, their shares
        self.variances = np.average(moments[2] + (moments[1] - self.means) ** 2, 0, moments[0])

    def map(
        self, work: Callable[..., Any], combine: Callable[[list[Any]], Any], *arguments: Any
    ) -> list[Any]:
        """For each partition, lazily, `work(piece, *arguments)` on its pieces, combined."""
        shared = [
            dask.delayed(value, traverse=False)
            for value in (self.schema, self.target, work, combine, *arguments)
        ]
        return [dask.delayed(_on_partition)(number, raw, *shared) for number, raw in enumerate(self._raws)]

    def compute(self, tasks: list[Any]) -> list[Any]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.gather(self.client.compute(tasks))


def _merge_targets(targets: list[Task]) -> Task:
    if targets[0].classes is None:
        return targets[0]
    by_output = zip(*(target.classes or [] for target in targets), strict=True)
    merged = Task(targets[0].outputs, [np.unique(np.concatenate(classes)) for classes in by_output])
    limits.check_classes(merged.channels)
    return merged
