"""Growing the bags. A large table first grows a few, so that no more time goes to what earns no weight."""

from dataclasses import replace

import numpy as np

from oobforest.auto.choosing import Chooser
from oobforest.auto.parts import ADDITIVE
from oobforest.auto.pool import Pool
from oobforest.auto.sizing import Sizing
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.training import TrainingSet
from oobforest.sampling.bags import Bags

_ROWS_FOR_TRIAL, _TRIAL_SHARE, _FEWEST_TRIAL_BAGS = 600, 1 / 3, 8
# If few parts remain, more bags make up this many full trees for each bag that was planned. A boosted tree,
# or one of the additive model, costs a fraction.
_ENOUGH_TREES, _SMALL_TREE, _MOST_GROWTH = 4, 0.2, 8 / 3
# Shrinkage leaves little of a step out of a node that weighs less than this share of its strength.
_SMALL_NODE = 0.1
_MINOR_SHARE = 0.1  # of a part's weight: the weakest strengths that hold no more do not keep its trees deep
# Where the splits of nodes with this many rows keep this much weight in the forest, the table has fine
# structure, which small bags resolve less well.
_FINE_NODE, _FINE_WEIGHT, _LOSS_PER_FINE_WEIGHT = 20, 0.15, 0.4
_SMALL_GAIN = 0.03  # of the loss: parts on residuals that gain less are not grown again on large bags
_SPARE_BAGS = 6


def fill_pool(
    training: TrainingSet, sizing: Sizing, tolerance: float, runner: Runner, n_jobs: int | None
) -> Pool:
    """`tolerance` is the share of the loss that dropping parts may cost."""
    pool, draws = Pool(training, sizing.one_forest, n_jobs), training.bags.draws
    if draws is not None or len(training.bags.present) < _ROWS_FOR_TRIAL:
        pool.grow(sizing.n_bags if draws is None else len(draws), runner)
        return pool
    chooser = _try(pool, sizing, runner)
    if sizing.generous is not None and (gain := _gain_of_residuals(chooser)) < _handicap(chooser):
        sizing = sizing.generous
        training = replace(training, sampling=replace(training.sampling, sampler=sizing.sampler))
        pool = Pool(training, sizing.one_forest, n_jobs)
        if gain < _SMALL_GAIN:
            pool.drop(ADDITIVE)
        chooser = _try(pool, sizing, runner)
    _narrow(pool, chooser, tolerance)
    pool.grow(_with_every_jury(pool.training.bags, _bags_wanted(pool, sizing)), runner)
    return pool


def _try(pool: Pool, sizing: Sizing, runner: Runner) -> Chooser:
    pool.grow(max(_FEWEST_TRIAL_BAGS, round(_TRIAL_SHARE * sizing.n_bags)), runner)
    return Chooser(pool)


def _gain_of_residuals(chooser: Chooser) -> float:
    """The share of the forests' loss that the other parts take away."""
    without = chooser.error(~chooser.candidates.including(ADDITIVE))
    return 1 - chooser.error(chooser.everything) / (without or np.inf)


def _handicap(chooser: Chooser) -> float:
    """About what a few small bags lose to a plain forest, as a share of the loss."""
    weights, total = chooser.common_weights(chooser.everything), 0.0
    for name, grown in chooser.pool.forests.items():
        if not grown.part.starts_from:
            left_by_shrinkage = _FINE_NODE / (_FINE_NODE + np.array(grown.part.strengths))
            total += weights @ chooser.candidates.shares[name] @ left_by_shrinkage
    return _LOSS_PER_FINE_WEIGHT * total if total > _FINE_WEIGHT else -np.inf


def _narrow(pool: Pool, chooser: Chooser, tolerance: float) -> None:
    allowed = chooser.worthwhile(tolerance)
    weights = chooser.common_weights(allowed)
    pool.keep(chooser.candidates.owners[allowed])
    for name in pool.forests:
        so_far = np.cumsum(weights @ chooser.candidates.shares[name])
        weakest = pool.strengths(name)[np.searchsorted(so_far, _MINOR_SHARE * so_far[-1])]
        pool.stop_splitting_below(name, int(_SMALL_NODE * weakest / pool.draws.row_weight))


def _bags_wanted(pool: Pool, sizing: Sizing) -> int:
    n_additive = max((len(additive.columns) for additive in pool.additives), default=0)
    stages = [grown.part.stages for grown in pool.forests.values()]
    per_bag = sum(max(1, _SMALL_TREE * own) for own in stages) + _SMALL_TREE * n_additive
    enough = _ENOUGH_TREES / 2 if sizing.one_forest else _ENOUGH_TREES
    growth = np.clip(enough / per_bag, 1, _MOST_GROWTH) if per_bag else 1
    return max(2 * round(growth * sizing.n_bags / 2), len(pool) + 2)


def _with_every_jury(bags: Bags, n_bags: int) -> int:
    """The number of bags, raised a little if that gives the last few rows a jury."""
    covered = np.bitwise_or.accumulate(bags.out_of_bag(range(n_bags + _SPARE_BAGS)))[n_bags - 1 :: 2]
    is_enough = np.bitwise_count(covered).sum(axis=1) >= len(bags.present)
    return n_bags + 2 * int(is_enough.argmax())
