"""How many bags a table gets, and how large they are."""

import math
from typing import Any, NamedTuple

import numpy as np

from oobforest.auto.parts import can_shrink
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import Sampler, Subsample

BAGS = 48
# Above this many rows a bag's model varies less, so that fewer are needed, and each costs more.
_ROWS_FOR_ALL_BAGS, _FEWEST_BAGS = 20_000, 16
# Larger bags than a plain forest's suit the additive model; juries still get a quarter of the bags.
_LARGEST_SHARE = 0.75
_NO_JURY = 0.5  # rows expected to be in every bag: fewer bags must be smaller
_FEWEST_LARGE_BAGS = 32
_MANY_GROUPS = 200  # with fewer, a bag cannot spare half of them
_ROWS_FOR_ONE_FOREST = 30_000  # from here, further forests of full trees seldom repay their time


class Sizing(NamedTuple):
    n_bags: int
    sampler: Sampler
    one_forest: bool = False  # whether to go without the other forests of full trees
    generous: "Sizing | None" = None  # what to start again with, if the table has fine structure


def size_bags(task: Any, design: Design, sampler: Sampler | None) -> Sizing:
    """`sampler` is the user's, which is always kept."""
    n_rows = design.n_rows if design.weights is None else int(np.count_nonzero(design.weights))
    n_bags = min(BAGS, max(_FEWEST_BAGS, 2 * round(BAGS / 2 * math.sqrt(_ROWS_FOR_ALL_BAGS / n_rows))))
    # Drawing a row twice would pass for more evidence than shrinkage should credit.
    generous = Sizing(min(BAGS, max(n_bags, _FEWEST_LARGE_BAGS)), sampler or Subsample(_LARGEST_SHARE))
    if n_rows < _ROWS_FOR_ONE_FOREST or not can_shrink(task, n_rows):
        return generous
    if sampler is not None or (design.groups is not None and design.groups.max() < _MANY_GROUPS):
        return generous._replace(one_forest=True, generous=generous)
    share = min(_LARGEST_SHARE, round((_NO_JURY / n_rows) ** (1 / n_bags), 2))
    return Sizing(n_bags, Subsample(share), one_forest=True, generous=generous)
