"""Telling a series in time from a file that is merely sorted."""

from typing import NamedTuple

import numpy as np

from oobforest.auditing.context import AuditContext
from oobforest.auditing.refits import MOST_ROWS
from oobforest.compiled.buffers import Array

_LAG = 4  # far enough for a series to move, and too near for the key of a sorted file to
_NEARER = 0.75  # the squared step to the next row, as a share of the step to a row `_LAG` on
_ERRORS = 3.5
_IN_RUNS = 0.1  # a column that changes in fewer rows than this may be what the file is sorted by
_ONE_WAY = 0.45  # so may one whose rises outnumber its falls by this share of both, or the reverse
_FEWEST_PAIRS = 30
_FEWEST_MOMENTS = 10


class Movement(NamedTuple):
    """What moves as a series does."""

    of_target: bool = False
    of_features: bool = False

    @property
    def is_series(self) -> bool:
        return self.of_target or self.of_features


def movement(context: AuditContext, times: Array) -> Movement:
    """Whether each row is more like the next than like one a little further on.

    That is so in a series. The null is a sorted file: its rows drift, but nearby ones are in no order.
    """
    rows = context.present[np.argsort(times[context.present], stable=True)][-MOST_ROWS:]
    if len(rows) < _LAG + _FEWEST_PAIRS:
        return Movement()
    target, features = context.profile(rows)
    table = np.hstack([target, features])
    signs = np.sign(np.diff(table, axis=0))
    changes = np.abs(signs).mean(axis=0)
    in_runs = changes < _IN_RUNS
    wanders = ~in_runs & (np.abs(signs.mean(axis=0)) < _ONE_WAY * changes)
    same_run = (table[_LAG:, in_runs] == table[:-_LAG, in_runs]).all(axis=1)
    if same_run.sum() < _FEWEST_PAIRS:
        return Movement()
    near = (table[1 : 1 - _LAG] - table[:-_LAG])[same_run] ** 2
    far = (table[_LAG:] - table[:-_LAG])[same_run] ** 2
    # On square roots, a few large moves do not drown the evidence of all the others.
    gain = np.sqrt(far) - np.sqrt(near)
    beyond_chance = gain.mean(axis=0) > _ERRORS * gain.std(axis=0) / np.sqrt(len(gain))
    moves = wanders & beyond_chance & (near.mean(axis=0) < _NEARER * far.mean(axis=0))
    of_target, of_features = np.split(moves, [target.shape[1]])
    features_move = bool(of_features.sum() >= 2)
    # Where the features move, a target that trends, or a class that keeps coming back, is not a sort key.
    returns = in_runs & (changes * len(rows) >= _FEWEST_MOMENTS)
    follows = (returns | ~(in_runs | wanders))[: target.shape[1]].any()
    return Movement(bool(of_target.any() or (features_move and follows)), features_move)


def is_clock(values: Array) -> bool:
    """Whether a column counts up in even steps, as years, days or a row number do."""
    steps = np.diff(np.unique(values))
    if len(steps) + 1 < _FEWEST_MOMENTS or np.isnan(steps).any():
        return False
    return bool(np.isclose(steps, np.median(steps), rtol=0.02, atol=0).mean() > 0.55)


def follows_file(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())
