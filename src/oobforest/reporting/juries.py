"""Who judged the rows that the page holds, and how they voted."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.text import plain
from oobforest.ensemble.jury import member_estimates
from oobforest.ensemble.oob import OutOfBag
from oobforest.reporting.scales import round_edges
from oobforest.reporting.wording import short
from oobforest.sampling.draw import ASIDE, OUT_OF_BAG
from oobforest.tasks.base import LABELS

_BAGS_DRAWN = 200
_RANGES = 9


def _first_members(oob: OutOfBag) -> Array:
    """Of each bag. Members that share a bag give one vote between them."""
    return np.arange(0, len(oob.ensemble), oob.training.sampling.repeats)


def bag_states(oob: OutOfBag, rows: Array) -> list[str]:
    """For each row, a letter for each of the first bags: j if in its jury, a if set aside, d if drawn."""
    bags = oob.training.bags
    firsts = _first_members(oob)[:_BAGS_DRAWN]
    draws = np.array([bags.draw(range(member, member + 1))[0, rows] for member in firsts]).T
    return ["".join(own) for own in np.select([draws == OUT_OF_BAG, draws == ASIDE], ["j", "a"], "d")]


def tallies(oob: OutOfBag, rows: Array) -> list[list[tuple[str, int]]]:
    """For each row: the classes, or the ranges of numbers, that its jury said, and the votes for each."""
    task, firsts, table = oob.task, _first_members(oob), oob.training.table.take(rows)
    in_jury = (oob.mask.bits[np.ix_(firsts, rows >> 3)] >> (rows & 7) & 1).astype(bool)
    votes = np.empty(in_jury.shape)
    for place, first in enumerate(firsts):  # one at a time, since there may be many classes
        said = member_estimates(oob.ensemble, first[None], table, len(rows), oob.training.sampling.repeats)[0]
        votes[place] = said.argmax(axis=1) if LABELS in task.offers else task.predictions(said)
    juries = [own[judged] for own, judged in zip(votes.T, in_jury.T, strict=True)]
    return [_by_class(own, task.stratum_names) if LABELS in task.offers else by_range(own) for own in juries]


def _by_class(votes: Array, labels: list[Any]) -> list[tuple[str, int]]:
    channels, counts = np.unique(votes.astype(int), return_counts=True)
    return [(plain(labels[channels[k]]), int(counts[k])) for k in np.argsort(-counts, stable=True)]


def by_range(votes: Array) -> list[tuple[str, int]]:
    """Between round numbers. A vote on an edge counts in the range above it."""
    if not len(votes):
        return []
    if np.ptp(votes) <= 1e-12 * abs(votes[0]):
        return [(short(votes[0]), len(votes))]
    edges = round_edges(votes.min(), votes.max(), _RANGES)
    counts = np.bincount(np.searchsorted(edges, votes, side="right") - 1, minlength=len(edges))
    used = np.flatnonzero(counts)
    return [
        (f"{edges[k]:,.14g} to {edges[k + 1]:,.14g}", int(counts[k])) for k in range(used[0], used[-1] + 1)
    ]
