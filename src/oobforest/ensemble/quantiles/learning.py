"""Learning the target's distribution from the out-of-bag predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.quantiles.batches import plan_batches
from oobforest.ensemble.quantiles.bins import Bins
from oobforest.ensemble.quantiles.correction import Correction
from oobforest.ensemble.quantiles.distribution import Distribution
from oobforest.ensemble.quantiles.mixture import Mixture
from oobforest.ensemble.quantiles.neighbours import NO_NEIGHBOURS, CellSamples, Neighbours, sample_forest
from oobforest.ensemble.quantiles.scale import Scale
from oobforest.ensemble.quantiles.support import Support
from oobforest.metrics.intervals import deal, error_of_mean, number_units
from oobforest.metrics.quantiles import pinball_losses
from oobforest.runtime.threads import in_order, slices
from oobforest.trees.traversal.predict import leaves_reached
from oobforest.trees.traversal.walk import OOBMask

_MOST_ROWS = 10_000  # they fix a tail of 5% to within 0.2 points
_ROWS_TO_CHOOSE = 1000
_FOLDS = 5
_TAIL = 0.05
_FULL_JURY = 8  # a smaller one misses by more than the whole model would, so its row counts for less
_CELL_SIZES = (16, 64, 256)
_ROWS_PER_TARGET_BIN, _ROWS_PER_RESIDUAL_BIN, _MOST_BINS = 120, 500, 20
_LEVELS_TO_CHOOSE = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
# All mixtures in quarters.
_WEIGHTS = np.array([(a, b, 4 - a - b) for a in range(5) for b in range(5 - a)]) / 4
# Only residuals reach past the targets that were seen, as a new group often does when there are few.
_WEIGHTS_FOR_FEW_GROUPS = _WEIGHTS[_WEIGHTS[:, 2] >= 0.5]
_WALKS_AT_ONCE = 2**20
_SEARCH_IN_WALKS = 24  # finding the levels of a row's target takes about as long as so many walks


class OutOfBagDistribution:
    """The distribution for new rows, and each training row's own, in which its target has no part.

    The bins hold out-of-bag rows, so a training row is given bins of the rows outside its fold.
    """

    def __init__(self, oob: Any) -> None:
        training, observed, units = oob.training, oob.observed, oob.units
        self.ensemble, self.table, self.mask = oob.ensemble, training.table, oob.mask
        # Members that share a bag are terms of a sum: neither their leaves nor their spread says anything.
        members_predict = training.sampling.repeats == 1
        self.covered, self.predictions = np.flatnonzero(oob.covered), oob.judged[:, 0]
        self.spreads = oob.spreads if members_predict else np.zeros(len(self.covered))
        jury_sizes = oob.votes.sizes[self.covered]
        self.noises = self.spreads * (1 / jury_sizes - 1 / len(self.ensemble))
        order = np.lexsort((observed.y[:, 0], self.predictions))
        if training.bags.units is None:  # so that the folds do not depend on the order of the rows
            units[order] = np.arange(len(order))
        self.folds = deal(units, _FOLDS)

        used = order[_evenly(len(order), _MOST_ROWS)]
        n_bags = jury_sizes[used] / training.sampling.repeats
        weights = observed.weights[used] * np.minimum(n_bags / _FULL_JURY, 1) ** 2
        y, weights = observed.y[used, 0], weights / weights.max()
        predictions, spreads, folds = self.predictions[used], self.spreads[used], self.folds[used]
        present, groups = training.bags.present, training.bags.units
        support = Support.of(training.y[present, 0], None if groups is None else groups[present])
        # A prediction beyond a bound is no error where the target is at that bound.
        errors = np.where(y == predictions.clip(support.lowest, support.highest), 0, y - predictions)
        scale = Scale.learn(predictions, spreads, errors, weights)
        residuals = errors / scale(predictions, spreads, self.noises[used])
        n_independent = _count_independent(residuals, weights, units[used])

        def bins(values: Array, rows_per_bin: int) -> Bins:
            n_bins = int(np.clip(n_independent // rows_per_bin, 1, _MOST_BINS))
            return Bins.learn(predictions, values, weights, n_bins, folds)

        self.model = Distribution(
            support=support,
            weights=np.array([0, 0, 1.0]),
            targets=bins(y, _ROWS_PER_TARGET_BIN),
            residuals=bins(residuals, _ROWS_PER_RESIDUAL_BIN),
            scale=scale,
            centre=training.centre if scale.coefficients[-1] else None,
        )
        candidates: list[tuple[CellSamples | None, Neighbours]] = [(None, NO_NEIGHBOURS)]
        if isinstance(self.ensemble, Forest) and members_predict and training.bags.leaves_rows_out:
            sizes = [size for size in _CELL_SIZES if size < len(present) or size == _CELL_SIZES[0]]
            judged = self.covered[used]
            candidates += sample_forest(self.ensemble, training, sizes, judged, self._juries(judged))
        has_few_groups = groups is not None and n_independent < _ROWS_PER_TARGET_BIN
        mixtures = _WEIGHTS_FOR_FEW_GROUPS if has_few_groups else _WEIGHTS
        neighbours = self._choose(candidates, mixtures, used, y, weights)
        # A single bin's quantiles are conformal as they stand. Folds would count an extreme group twice.
        is_one_bin = n_independent < 2 * _ROWS_PER_TARGET_BIN
        reached, left = self._levels_of_targets(used, y, neighbours, by_fold=not is_one_bin)
        misses = Correction.learn(reached, left, weights, len(order), n_independent)
        self.model = replace(self.model, misses=misses)

    def _choose(
        self,
        candidates: list[tuple[CellSamples | None, Neighbours]],
        mixtures: Array,
        used: Array,
        y: Array,
        weights: Array,
    ) -> Neighbours:
        """Take the cells and the weights with the least pinball loss. Returns those cells' neighbours."""
        some = _evenly(len(used), _ROWS_TO_CHOOSE)
        rows, model = used[some], self.model
        mixture = self._mixture(rows, NO_NEIGHBOURS)

        levels = np.tile(_LEVELS_TO_CHOOSE, len(rows))

        def errors_of(part: int) -> Array:
            mixture.weights = np.eye(3)[part]
            found = np.clip(mixture.quantiles(_LEVELS_TO_CHOOSE), model.support.lowest, model.support.highest)
            return ((y[some, None] - found) * weights[some, None]).ravel()

        errors, least = np.array([np.zeros(len(levels)), errors_of(1), errors_of(2)]), np.inf
        for cells, neighbours in candidates:
            if cells is not None:
                mixture.neighbours = neighbours.sorted(some)
                errors[0] = errors_of(0)
            shares = mixtures[(mixtures[:, 0] > 0) == (cells is not None)]
            losses = [pinball_losses(mixed, levels).sum() for mixed in np.einsum("ij,jk->ik", shares, errors)]
            if min(losses) < least:
                least, best = min(losses), (shares[np.argmin(losses)].copy(), cells, neighbours)
        self.model = replace(model, weights=best[0], cells=best[1])
        return best[2]

    def _levels_of_targets(self, used: Array, y: Array, neighbours: Neighbours, by_fold: bool) -> Array:
        """Two levels for each row: where its quantile reaches its target, and where it leaves it."""

        def work(part: range) -> list[Array]:
            some = slice(part.start, part.stop)
            mixture = self._mixture(used[some], neighbours.sorted(some), by_fold)
            return [mixture.levels_of(edges) for edges in self.model.support.edges(y[some])]

        parts, threads = plan_batches(len(used), _SEARCH_IN_WALKS, self.ensemble.n_jobs)
        return np.concatenate(list(in_order(work, parts, threads)), axis=1)

    def quantiles(self, levels: Array) -> Array:
        """Covered rows by levels."""
        model, found = self.model, []
        for part in slices(len(self.covered), 1 + _WALKS_AT_ONCE // len(self.ensemble)):
            some, neighbours = slice(part.start, part.stop), NO_NEIGHBOURS
            if model.cells is not None:
                neighbours = model.cells.neighbours(self.ensemble.trees, self._leaves(self.covered[some]))
            found.append(model.answer(self._mixture(some, neighbours), levels))
        return np.concatenate(found)

    def _mixture(self, rows: Any, neighbours: Neighbours, by_fold: bool = True) -> Mixture:
        folds = self.folds[rows] if by_fold else _FOLDS
        return self.model.mixture(
            self.predictions[rows], self.spreads[rows], neighbours, folds, self.noises[rows]
        )

    def _juries(self, rows: Array) -> Array:
        return self.mask.bits.take(rows >> 3, axis=1) >> (rows & 7).astype(np.uint8) & 1

    def _leaves(self, rows: Array) -> Array:
        mask = OOBMask.of(np.ascontiguousarray(np.packbits(self._juries(rows), axis=1, bitorder="little")))
        return leaves_reached(self.ensemble.trees, self.table.take(rows), self.ensemble.n_jobs, mask)


def _evenly(length: int, most: int) -> Array:
    return ((np.arange(min(length, most)) + 0.5) * max(length / most, 1)).astype(np.intp)


def _count_independent(residuals: Array, weights: Array, units: Array) -> float:
    """Rows count for less if their weights differ, or if a group's rows fall in the same tail."""
    ranks = np.searchsorted(np.sort(residuals), residuals) / len(residuals)
    tails = (ranks >= 1 - _TAIL).astype(float) - (ranks < _TAIL)
    variance = error_of_mean(tails, weights, number_units(units, len(units))).size ** 2
    most = weights.sum() ** 2 / np.sum(weights**2)
    return float(max(1, tails.var() / variance) if tails.var() < most * variance else most)
