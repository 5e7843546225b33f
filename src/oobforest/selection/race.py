"""Racing candidates, and taking the luck out of the winner's score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.builder import Runner
from oobforest.estimators.unwrapping import Parts
from oobforest.metrics.base import Metric, Observed
from oobforest.metrics.intervals import deal, error_of_mean, number_units
from oobforest.metrics.lookup import smooth_loss
from oobforest.primitives.random import generator

_FIRST_ROUND = 20


@dataclass
class Candidate:
    params: dict[str, Any]
    parts: Parts
    fit: Any  # a Fit, until the candidate is dropped
    final_size: int
    size: int = 0
    score: float = np.nan
    finished: bool = False


def _common_rows(candidates: list[Candidate]) -> tuple[Array, Observed, Array]:
    """The rows that every candidate covers, their truth, and their units."""
    rows = np.flatnonzero(np.all([c.fit.oob.covered for c in candidates], axis=0))
    training = candidates[0].fit.training
    if len(rows) == 0:
        raise ValueError("No row has a jury under every candidate. Fit more members, or draw smaller bags.")
    units = number_units(None if training.bags.units is None else training.bags.units[rows], len(rows))
    return rows, training.observed.take(rows), units


def _final_losses(candidate: Candidate, rows: Array, observed: Observed) -> Array:
    """Each row's squared loss, less what its small jury adds to that of the finished ensemble."""
    oob = candidate.fit.oob
    handicap = oob.ensemble.spreads(oob.votes)[rows] * (1 / oob.votes.sizes[rows] - 1 / candidate.final_size)
    return smooth_loss(observed.task).losses(observed, oob.estimates[rows]) - handicap


def race(candidates: list[Candidate], metric: Metric, runner: Runner) -> list[Candidate]:
    """The candidates, best first. Those that were dropped no longer hold their members."""
    running, size = list(candidates), max(_FIRST_ROUND, max(c.final_size for c in candidates) // 16)
    while True:
        for c in running:
            if c.size < c.final_size:
                c.size = c.final_size if 1.5 * size > c.final_size or len(running) == 1 else size
                c.fit.grow(c.size, runner)
                c.score = c.fit.oob.score(metric)
        rows, observed, units = _common_rows(running)
        losses = [_final_losses(c, rows, observed) for c in running]
        smooth = metric.is_squared
        standing = (
            [observed.mean(loss) for loss in losses] if smooth else [-metric.sign * c.score for c in running]
        )
        order = np.argsort(standing, stable=True)
        if all(c.size == c.final_size for c in running):
            break
        # By a rough metric, the leader itself may be lucky, so the better half always stays.
        for place in order[1 if smooth else (len(order) + 1) // 2 :]:
            gaps, c = losses[place] - losses[order[0]], running[place]
            if observed.mean(gaps) > error_of_mean(gaps, observed.weights, units).margin(0.85):
                runner.advance(c.final_size - c.size)
                c.fit = None
        running, size = [c for c in running if c.fit is not None], 2 * size
    for c in running:
        c.finished = True
    dropped = sorted(
        (c for c in candidates if not c.finished), key=lambda c: (-c.size, -metric.sign * c.score)
    )
    return [running[place] for place in order] + dropped


def honest_score(finalists: list[Candidate], metric: Metric, seed: int) -> float:
    """Tsamardinos's bootstrap: pick a winner on resampled rows or groups, and score it on those left out."""
    rows, observed, units = _common_rows(finalists)
    if len(finalists) == 1 or units.max() == 0:
        return finalists[0].score
    estimates, folds = [c.fit.oob.estimates_for(metric)[rows] for c in finalists], deal(units, 500)
    n_folds, random = folds.max() + 1, generator(seed)
    counts = random.multinomial(n_folds, np.full(n_folds, 1 / n_folds), 300 if metric.loss else 40)
    counts = counts[(counts == 0).any(axis=1)]

    def scores(times: Array) -> Array:
        """Draws by finalists."""
        if metric.loss is not None:
            sums = np.array(
                [np.bincount(folds, observed.weights * metric.losses(observed, said)) for said in estimates]
            )
            return metric.from_loss(times @ sums.T / (times @ np.bincount(folds, observed.weights))[:, None])
        drawn = (np.repeat(np.arange(len(folds)), each[folds]) for each in times)
        return np.array([[metric(observed.take(some), said[some]) for said in estimates] for some in drawn])

    winners = np.nan_to_num(metric.sign * scores(counts), nan=-np.inf).argmax(axis=1)
    left_out = scores((counts == 0).astype(int))
    # Measured from the actual winner on the same rows, so that the draws' own noise cancels.
    luck = metric.sign * np.nanmean(left_out[:, 0] - left_out[np.arange(len(winners)), winners])
    # No pick is worse than the worst.
    behind = max(metric.sign * (finalists[0].score - c.score) for c in finalists)
    return finalists[0].score - metric.sign * float(np.clip(np.nan_to_num(luck), 0, behind))
