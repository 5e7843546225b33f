"""A table in Dask partitions."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from distributed import default_client

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import hash_texts, scramble
from oobforest.data.index import in_another_order
from oobforest.data.schema import Schema
from oobforest.data.vectors import read_complete
from oobforest.distributed.cluster import sending_much
from oobforest.distributed.pools import Piece
from oobforest.distributed.schema import merge_surveys, survey_columns
from oobforest.metrics.base import Observed
from oobforest.runtime.threads import slices
from oobforest.tasks.base import Task

_CELLS_PER_CHUNK = 2**19


class _Survey(NamedTuple):
    n_rows: int
    schema: Any
    task: Task
    weight: float
    baseline: Array  # for classes, their shares
    means: Array  # of the columns of y
    variances: Array


def _survey(X: Any, y: Any, weights: Any, categorical: Any, kind: type[Task]) -> _Survey:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a small partition may well have many classes for its rows
        task, values = kind.learn(y, len(X))
    observed = Observed.of(task, values, _read_weights(weights, len(X)))
    with np.errstate(invalid="ignore"):  # all of its rows may have a weight of 0
        moments = observed.baseline()[0], observed.mean(values), observed.variances
    columns = survey_columns(X, categorical)
    return _Survey(len(X), columns, task, observed.weights.sum(), *map(np.nan_to_num, moments))


def _read_weights(weights: Any, n_rows: int) -> Array:
    values = np.ones(n_rows) if weights is None else read_complete(weights, "sample_weight", n_rows).values
    if values.min() < 0:
        raise ValueError("sample_weight is negative in some rows. Weights must be 0 or more.")
    return values


def _identify_rows(number: int, raw: list[Any]) -> Array:
    """A hash of each row's contents and of how many equal rows come before it.

    A partition is computed several times, and after a shuffle its rows come in another order each time.
    """
    hashes = np.full(len(raw[0]), number, np.uint64)
    for part in raw:
        if part is not None:
            hashes = scramble(hashes) + pd.util.hash_pandas_object(part, index=False).to_numpy()
    earlier = pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)
    return scramble(scramble(hashes) + earlier)


def _encode(rows: Array, X: Any, y: Any, weights: Any, groups: Any, schema: Schema, task: Task) -> Piece:
    units = rows
    if groups is not None:
        labels = read_complete(groups, "groups", len(X), as_category=True)
        units = hash_texts(labels.levels)[labels.values.astype(np.intp)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return Piece(schema.encode(X), task.encode(y, len(X)), _read_weights(weights, len(X)), rows, units)


def _chunks(raw: list[Any]) -> Iterator[tuple[int, Any]]:
    """A partition a little at a time, since a worker may have room for little more than the partition."""
    for rows in slices(len(raw[0]), 1 + _CELLS_PER_CHUNK // raw[0].shape[1]):
        yield rows.start, [None if column is None else column.iloc[rows.start : rows.stop] for column in raw]


def _survey_partition(raw: list[Any], categorical: Any, kind: type[Task]) -> list[_Survey]:
    if len({len(column) for column in raw if column is not None}) > 1:
        raise ValueError(
            "X, y, sample_weight and groups differ in the lengths of their partitions. "
            "Take them from one frame."
        )
    if any(column is not None and in_another_order(raw[0].index, column.index) for column in raw):
        raise ValueError(
            "X, y, sample_weight and groups hold their rows in different orders. Take them from one frame."
        )
    return [_survey(X, y, weights, categorical, kind) for _, (X, y, weights, _) in _chunks(raw)]


def _on_partition(
    number: int, raw: list[Any], schema: Schema, task: Task, work: Any, combine: Any, *arguments: Any
) -> Any:
    hashes = _identify_rows(number, raw)
    pieces = (
        _encode(hashes[first : first + len(X)], X, y, weights, groups, schema, task)
        for first, (X, y, weights, groups) in _chunks(raw)
    )
    return combine([work(piece, *arguments) for piece in pieces])


class Partitions:
    def __init__(
        self,
        client: Any,
        X: Any,
        beside: dict[str, Any],
        categorical: Any,
        monotonic_cst: Any,
        kind: type[Task],
    ) -> None:
        """`beside` holds y, sample_weight and groups."""
        for name, column in beside.items():
            if (column is not None or name == "y") and getattr(column, "npartitions", None) != X.npartitions:
                raise ValueError(
                    f"With a Dask DataFrame, {name} must be a Dask Series with the same partitions, "
                    f"such as frame['{name}']."
                )
        # Optimised apart, each would get its own copy of a shuffle or a merge, with its own order of rows.
        columns = [
            [None] * X.npartitions if column is None else column.to_delayed(optimize_graph=False)
            for column in (X, *beside.values())
        ]
        raws = list(map(list, zip(*columns, strict=True)))
        self.client, self.grouped = client or default_client(), beside["groups"] is not None
        surveys = self.compute([dask.delayed(_survey_partition)(raw, categorical, kind) for raw in raws])
        self._raws = [raw for raw, survey in zip(raws, surveys, strict=True) if survey]
        surveys = [survey for own in surveys for survey in own]
        if not surveys:
            raise ValueError("X is empty: it has no rows.")
        self.n_rows = sum(survey.n_rows for survey in surveys)
        self.schema = merge_surveys([s.schema for s in surveys], monotonic_cst)
        self.task: Any = kind.merge([survey.task for survey in surveys])
        weights = np.array([survey.weight for survey in surveys])
        if not weights.any():
            raise ValueError("Every sample_weight is zero, so there is no row to learn from.")
        self.baseline = np.zeros(self.task.channels)
        for survey, share in zip(surveys, weights / weights.sum(), strict=True):
            self.baseline[survey.task.channels_in(self.task)] += share * survey.baseline
        means = np.array([survey.means for survey in surveys])
        between = (means - np.average(means, 0, weights)) ** 2
        self.variances = np.average([survey.variances for survey in surveys] + between, 0, weights)

    def map(
        self, work: Callable[..., Any], combine: Callable[[list[Any]], Any], *arguments: Any
    ) -> list[Any]:
        """For each partition, lazily, `work(piece, *arguments)` on its pieces, combined."""
        shared = [
            dask.delayed(value, traverse=False)
            for value in (self.schema, self.task, work, combine, *arguments)
        ]
        return [dask.delayed(_on_partition)(number, raw, *shared) for number, raw in enumerate(self._raws)]

    def compute(self, tasks: list[Any]) -> list[Any]:
        with sending_much():
            return self.client.gather(self.client.compute(tasks))
