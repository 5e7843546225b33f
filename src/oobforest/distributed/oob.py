"""The out-of-bag record of a forest that was fitted by partitions."""

import itertools
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.tables import RankedTable
from oobforest.display.text import percent
from oobforest.distributed.partitions import Partitions
from oobforest.distributed.pools import Piece, Pools, chance
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.summary import RowsNotKept
from oobforest.ensemble.training import TrainingSet
from oobforest.metrics.base import Observed
from oobforest.metrics.lookup import METRICS, find_metric, metrics_of
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.tasks.base import LABELS, Task
from oobforest.trees.traversal.walk import OOBMask

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1_000_000


def observed_in(piece: Piece, task: Task, weights: Array, variances: Array) -> Observed:
    observed = Observed(task, piece.y, weights)
    vars(observed)["variances"] = variances  # R² is measured against the whole table
    return observed


def _judge(
    piece: Piece, forest: Forest, pools: Pools, variances: Array, sampled: float
) -> tuple[Array, Piece]:
    """Rows present and covered, their weight and their sum of each loss; and a sample."""
    votes = forest.poll(piece.matrix, OOBMask.of(pools.out_of_bag(piece, len(forest))))
    observed = observed_in(piece, forest.task, piece.weights * (votes.sizes > 0), variances)
    estimates = np.nan_to_num(forest.estimates(votes))
    losses = [
        np.sum(observed.weights * METRICS[name].losses(observed, estimates)) for name in _summed(forest.task)
    ]
    sums = np.array(
        [np.count_nonzero(piece.weights), np.count_nonzero(votes.sizes), observed.weights.sum(), *losses]
    )
    return sums, piece.take((chance(piece.row_hashes, pools.seed, 0) < sampled) & (piece.weights > 0))


def _summed(task: Task) -> list[str]:
    return [metric.name for metric in metrics_of(task) if metric.loss]


class PartitionedOutOfBag(OutOfBag):
    """Scores that are means over rows come from every partition. All else comes from a sample of the rows."""

    def __init__(self, forest: Forest, partitions: Partitions, pools: Pools) -> None:
        self.partitions, self.pools = partitions, pools
        wanted = min(
            _SAMPLE_ROWS, max(1000, min(partitions.n_rows / 5, _SAMPLE_CELLS / forest.schema.n_columns))
        )
        jobs = partitions.map(
            _judge, list, replace(forest, n_jobs=1), pools, partitions.variances, wanted / partitions.n_rows
        )
        sums, samples = zip(*itertools.chain(*partitions.compute(jobs)), strict=True)
        present, covered, weight, *losses = np.sum(sums, axis=0)
        self._coverage = float(covered / present)
        self._losses = dict(zip(_summed(forest.task), np.divide(losses, weight), strict=True))
        self.sample = sample = Piece.join(list(samples))
        groups = np.unique(sample.unit_hashes, return_inverse=True)[1] if pools.grouped else None
        design = Design(len(sample.y), sample.weights, groups)
        table = RankedTable(forest.schema, sample.matrix, None, 1)
        training = TrainingSet(
            table, forest.task, sample.y, design, SamplingOptions(pools.seed, replace=False)
        )
        super().__init__(forest, training, pools.out_of_bag(sample, len(forest)))

    @property
    def coverage(self) -> float:
        return self._coverage

    @property
    def held_out(self) -> str:
        return "groups" if self.pools.grouped else "rows"

    def score(self, metric: Any = None, vote: str = "soft") -> float:
        found = find_metric(metric, self.ensemble.task)
        # The losses were summed before any calibration or threshold was chosen.
        has_threshold = found.needs == LABELS and self.task.threshold is not None
        is_as_summed = vote == "soft" and self.ensemble.calibrator is None and not has_threshold
        if found.name in self._losses and is_as_summed:
            return float(found.from_loss(self._losses[found.name]))
        return super().score(metric, vote)

    def interval(self, metric: Any = None, level: float = 0.95) -> tuple[float, float]:
        (low, high), score = super().interval(metric, level), self.score(metric)
        return min(low, score), max(high, score)

    def _refuse(self, *_: Any) -> NoReturn:
        raise RowsNotKept(
            "The model was fitted on a Dask DataFrame, so results for each row are not kept on this machine."
        )

    predictions = probabilities = jury_size = property(_refuse)
    jury = attach = samples = to_frame = _refuse  # type: ignore[assignment]

    def _headline(self) -> list[str]:
        return [
            self._score_line(),
            f"Held out: {self.held_out}",
            f"Coverage: {percent(self.coverage)} of {self.partitions.n_rows:,} rows. "
            f"The interval is from a sample of {len(self.sample.y):,}",
        ]
