"""The evidence, in one fitted ensemble, that each of its columns matters.

A column's values are swapped with those of other rows, and each row's jury predicts it again. The target less
the mean of those predictions is the residual *without* the column. If the column is useless, that residual
follows nothing in it: not its trend, not its curves or levels, and not the part that it adds to the row's
own prediction, which is where interactions show. The target itself is tested too, because a column with
many near copies leaves nothing in the residual.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.oob import OutOfBag
from oobforest.inspection import donors
from oobforest.inspection.evaluation import out_of_bag_evaluation
from oobforest.inspection.permutation import perturb
from oobforest.metrics.intervals import number_units
from oobforest.runtime.threads import slices
from oobforest.selection.score_tests import ScoreTests, orthonormal
from oobforest.selection.shapes import Shapes

_SWAPS = 4
_MOST_DIRECTIONS = 10  # of a target with many classes or outputs
_CELLS_AT_ONCE = 2**23
# A row is judged by trees that learned from the other rows, and they by trees that learned from it. So each
# pair of rows counts twice in the test of the column's own part, which would double its variance if the trees
# added no noise of their own. `validation/selection.py` counts the false discoveries that this factor gives.
_INFLATION = 1.5
# Blocks of time touch, so their errors are not quite independent. `validation/selection.py` checks this.
_TOUCHING_BLOCKS = 1.3
# The shares of the level (Bonferroni) for the tests of the residual, the target and the column's own part.
_SHARES, _SHARES_WITHOUT_RESIDUAL = np.array([0.6, 0.2, 0.2]), np.array([0, 0.8, 0.2])
_TREND = 2 / 3  # of the share of either of the first two; the curves have the rest


class Evidence:
    def __init__(self, oob: OutOfBag, random: np.random.Generator) -> None:
        self._evaluation, self._random = out_of_bag_evaluation(oob), random
        observed, units = self._evaluation.observed, self._evaluation.units
        self._rows = rows = np.flatnonzero(observed.weights)
        self._roots = np.sqrt(observed.weights[rows] / observed.weights[rows].mean())[:, None]
        overlap = 1.0 if oob.training.design.times is None else _TOUCHING_BLOCKS
        self._tests = ScoreTests(number_units(None if units is None else units[rows], len(rows)), overlap)
        self._shapes = Shapes(self._evaluation.table, rows)
        self._columns = list(range(len(oob.ensemble.names)))
        ideal = oob.task.ideal(observed.y[rows])
        self._turn = _main_directions(ideal)
        self._estimates = np.nan_to_num(oob.ensemble.estimates(oob.votes))
        self._targets = (ideal - ideal.mean(axis=0)) @ self._turn
        self._errors = (ideal - self._estimates[rows]) @ self._turn

    def alone(self, known: Array) -> Array:
        """For each column, the p-value of its being independent of the target and the useful columns.

        Trees follow a trend only in part, so what is left of those of some `known` columns is taken out of
        the residuals.
        """
        span = self._spans(known.tolist(), curves=False)
        evaluation, constant, columns = self._evaluation, orthonormal(self._roots), self._columns

        def anyone(some: list[int]) -> donors.Donors:
            return donors.anyone(len(some), evaluation.table.n_rows, evaluation.present, self._random)

        found = self._own_parts(columns, anyone)
        return np.array(
            [
                self._test(column, constant, span(column), _SHARES, *parts)
                for column, parts in zip(columns, found, strict=True)
            ]
        )

    def beyond(self, tested: Array, others: Array) -> Array:
        """For each column, the p-value of its adding nothing to some others, itself excepted."""
        columns, span = tested.tolist(), self._spans(others.tolist())
        # The residual holds the model's other columns too, so a test of it must allow for them all.
        shares = _SHARES if len(others) == len(self._columns) else _SHARES_WITHOUT_RESIDUAL
        lines = {column: self._line(column, span(column)) for column in columns}

        def alike(some: list[int]) -> donors.Donors:
            return donors.neighbours(
                [lines[own] for own in some], self._evaluation.table.n_rows, self._random
            )

        found = self._own_parts(columns, alike)
        return np.array(
            [
                self._test(column, span(column), span(column), shares, *parts)
                for column, parts in zip(columns, found, strict=True)
            ]
        )

    def own_shares(self) -> Array:
        """For each column, the share of its variance that the others do not explain."""
        span, constant, shares = self._spans(self._columns), orthonormal(self._roots), []
        for column in self._columns:
            own = _rest(self._shapes.main(column) * self._roots, constant)
            shares.append(np.sum(_rest(own, span(column)) ** 2) / (np.sum(own**2) or 1))
        return np.array(shares)

    def _spans(self, others: list[int], curves: bool = True) -> Callable[[int], Array]:
        """From a column to an orthonormal basis of the functions of some others, itself excepted."""
        blocks = {other: self._standard(self._shapes.of(other)) for other in others}
        if not curves or 3 * sum(block.shape[1] for block in blocks.values()) > len(self._rows):
            blocks = {other: block[:, :1] for other, block in blocks.items()}

        @lru_cache(maxsize=1)
        def span(left_out: int | None) -> Array:
            rest = [block for other, block in blocks.items() if other != left_out]
            return orthonormal(np.hstack([orthonormal(self._roots), *rest]))

        return lambda column: span(column if column in blocks else None)

    def _standard(self, functions: Array) -> Array:
        weighted = functions * self._roots
        return weighted / np.maximum(np.linalg.norm(weighted, axis=0), 1e-300)

    def _line(self, column: int, given: Array) -> Array:
        """The rows in order of what the given functions say about a column."""
        own = self._shapes.main(column)
        expected = given @ (given.T @ (own * self._roots)) / self._roots
        expected -= expected.mean(axis=0)
        leading = (expected @ np.linalg.eigh(expected.T @ expected)[1][:, -1:]).sum(axis=1)
        return self._rows[np.lexsort((self._random.random(len(leading)), leading.round(9)))]

    def _own_parts(
        self, columns: list[int], choose: Callable[[list[int]], donors.Donors]
    ) -> Iterator[tuple[Array, Array]]:
        """For each column, what it adds to each row's prediction, and the variance of that estimate."""
        n_rows, width = len(self._estimates), self._turn.shape[1]
        for part in slices(len(columns), 1 + _CELLS_AT_ONCE // (n_rows * width)):
            some = columns[part.start : part.stop]
            sums, squares = np.zeros((len(some), n_rows, width)), np.zeros((len(some), n_rows))
            swap = partial(perturb, self._evaluation, [[column] for column in some], list(range(len(some))))
            for _ in range(_SWAPS):
                for rows, places, estimates in swap(choose(some), lambda *changes: changes):
                    drops = (self._estimates[rows] - estimates) @ self._turn
                    sums[places, rows] += drops
                    squares[places, rows] += np.einsum("ij,ij->i", drops, drops)
            for means, own in zip(sums[:, self._rows] / _SWAPS, squares[:, self._rows] / _SWAPS, strict=True):
                yield means, (own - np.einsum("ij,ij->i", means, means)) / (_SWAPS - 1)

    def _test(
        self, column: int, given: Array, known: Array, shares: Array, own_part: Array, noise: Array
    ) -> float:
        """`given` is allowed for in every test, and `known` in that of the residual."""
        rest = partial(_rest, basis=given)
        residuals = rest((self._errors + own_part) * self._roots)
        functions, has_trend = self._standard(self._shapes.of(column)), self._shapes.has_trend(column)
        # The noise of the swaps is in both the part and the residual, and would pass for agreement.
        offsets = noise * self._roots[:, 0] ** 2
        learned = self._tests.positive(rest(own_part * self._roots), residuals, offsets, _INFLATION)
        plain = self._test_shape(rest(functions), rest(self._targets * self._roots), has_trend)
        left = (
            self._test_shape(_rest(functions, known), _rest(residuals, known), has_trend) if shares[0] else 1
        )
        return min(1.0, *(np.array([left, plain, learned])[shares > 0] / shares[shares > 0]))

    def _test_shape(self, functions: Array, values: Array, has_trend: bool) -> float:
        curves = self._tests.any_of(orthonormal(functions), values)
        if not has_trend:
            return curves
        return min(self._tests.any_of(orthonormal(functions[:, :1]), values) / _TREND, curves / (1 - _TREND))


def _rest(vectors: Array, basis: Array) -> Array:
    """What an orthonormal basis does not explain."""
    return vectors - basis @ (basis.T @ vectors)


def _main_directions(ideal: Array) -> Array:
    """Channels by directions: the leading principal components of the standardised target."""
    spreads = ideal.std(axis=0)
    scales = 1 / np.where(spreads > 0, spreads, np.inf)
    standard = (ideal - ideal.mean(axis=0)) * scales
    variances, turns = np.linalg.eigh(standard.T @ standard / len(ideal))
    count = np.clip(np.count_nonzero(variances > 1e-9), 1, _MOST_DIRECTIONS)
    return scales[:, None] * turns[:, -count:]
