"""The fit of a self-tuning forest, from its training rows to one fitted forest."""

from dataclasses import replace
from typing import Any

import numpy as np

from oobforest.auto.choosing import Chooser
from oobforest.auto.folding import fold
from oobforest.auto.parts import ADDITIVE
from oobforest.auto.pool import Pool
from oobforest.auto.recording import calibrator_for, describe_choices, step_losses
from oobforest.compiled.buffers import Array
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.training import TrainingSet

BAGS = 48
# A large table first grows a few bags, so that no more time goes to parts or splits that earn no weight.
_ROWS_FOR_TRIAL, _TRIAL_BAGS = 3_000, 16
# If few parts remain, more bags make up this many full trees. A tree of the additive model costs a fraction.
_ENOUGH_TREES, _ADDITIVE_COST, _MOST_BAGS = 192, 0.2, 128
# Parts are dropped while the out-of-bag loss rises by no more than this share.
_TOLERANCE = 2e-4
# Shrinkage leaves little of a step out of a node that weighs less than this share of its strength.
_SMALL_NODE = 0.1
_MINOR_SHARE = 0.1  # of a part's weight: the weakest strengths that hold no more do not keep its trees deep


def fit_auto(training: TrainingSet, runner: Runner, n_jobs: int | None) -> Fitted:
    pool, draws = Pool(training, n_jobs), training.bags.draws
    tried = [*pool.forests, *([ADDITIVE] if pool.binned else [])]
    has_trial = draws is None and len(training.bags.present) >= _ROWS_FOR_TRIAL
    pool.grow(_TRIAL_BAGS if has_trial else BAGS if draws is None else len(draws), runner)
    chooser = Chooser(pool)
    if has_trial:
        _narrow(pool, chooser)
        pool.grow(_bags_wanted(pool), runner)
        chooser = Chooser(pool)
    allowed = chooser.worthwhile(_TOLERANCE)
    weights = chooser.weights(allowed)
    calibrator = calibrator_for(chooser, weights)
    steps = step_losses(chooser, allowed, weights, calibrator)
    _drop_others(pool, chooser, allowed)
    choices: dict[str, Any] = describe_choices(chooser, weights, tried)
    trees = fold(pool, chooser.candidates, weights)
    forest = Forest(
        schema=pool.table.schema, task=training.task, n_jobs=n_jobs, trees=trees, calibrator=calibrator
    )
    repeats = len(trees) // len(pool)
    shared = replace(training, sampling=replace(training.sampling, repeats=repeats))
    return Fitted(
        ensemble=forest,
        oob=OutOfBag(forest, shared, np.repeat(pool.draws.bits, repeats, axis=0)),
        why_no_oob=None,
        seed=training.sampling.seed,
        n_rows=training.table.n_rows,
        choices=choices | {"steps": steps, "n_trees": len(trees)},
    )


def _drop_others(pool: Pool, chooser: Chooser, allowed: Array) -> None:
    for name in set(chooser.candidates.owners[~allowed].tolist()):
        pool.drop(name)


def _narrow(pool: Pool, chooser: Chooser) -> None:
    allowed = chooser.worthwhile(_TOLERANCE)
    weights = chooser.common_weights(allowed)
    _drop_others(pool, chooser, allowed)
    for name in pool.forests:
        so_far = np.cumsum(weights[chooser.candidates.owners == name])
        weakest = pool.strengths[np.searchsorted(so_far, _MINOR_SHARE * so_far[-1])]
        pool.stop_splitting_below(name, int(_SMALL_NODE * weakest / pool.draws.row_weight))


def _bags_wanted(pool: Pool) -> int:
    n_additive = max((len(additive.columns) for additive in pool.additives), default=0)
    per_bag = len(pool.forests) + _ADDITIVE_COST * n_additive
    return int(np.clip(_ENOUGH_TREES / per_bag // 2 * 2, BAGS, _MOST_BAGS)) if per_bag else BAGS
