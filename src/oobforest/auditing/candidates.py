"""The columns that may name entities, found without a refit."""

from dataclasses import dataclass

import numpy as np

from oobforest.auditing.context import AuditContext
from oobforest.auditing.levels import Effects, codes_of, in_runs, shared_pairs
from oobforest.compiled.buffers import Array
from oobforest.data.spelling import CATEGORY, DATE

ERRORS = 3.5  # every column is tried, so the evidence must be strong
# Numbers of values, counted as if all were equally common. With fewer than the second, it is no surprise that
# the other columns tell them apart. Ordinary categories seldom reach the third with even sizes, or the last.
_FEWEST, _FEWEST_TO_RECOGNISE, _MANY, _VERY_MANY = 4, 8, 18, 50
_EVEN = 0.75  # that count, as a share of the plain one
_LEAST_LIKENESS = 0.02
_LEAST_JAGGED = 0.1  # other columns can hide a code's jumps, so only the smoothest effects are ruled out here
_MOST_GAPS = 0.2
_FEWEST_REPEATS = 0.25  # of the rows
_FEWEST_PAIRS = 10  # that chance would repeat, for their absence to mean anything
_MOST_PARTNERS = 50
_PERSISTENT = 0.3  # the squared step to the next row, as a share of that to any row


@dataclass
class Candidate:
    """
    Attributes:
        count: The number of its values, counted as if all were equally common.
        likeness: How much of the variance of the target and of the features goes with its values.
        by_layout: Whether the way its values are spread over the rows marks it as an entity.
    """

    column: int
    count: float
    likeness: float
    in_runs: bool
    by_layout: bool


def candidates(context: AuditContext) -> list[Candidate]:
    """The likeliest comes first."""
    rows, found = context.refits.sample(), []
    profile = None
    for column in context.searchable:
        if (codes := _codes(context, column, rows)) is None:
            continue
        sizes = np.bincount(codes)
        count = len(rows) ** 2 / np.sum(sizes.astype(float) ** 2)
        even = count > _EVEN * len(sizes)
        is_number = context.kind(column) != CATEGORY
        if count < (_MANY if is_number and not even else _FEWEST):
            continue
        target, features = profile = profile or _profile(context, rows)
        features = features[:, np.array(context.profiled) != column]
        effects = Effects.of(codes, target)
        of_features = _shares(Effects.of(codes, features), is_number).sum() / max(features.shape[1], 1)
        likeness, runs = _shares(effects, is_number).max() + of_features, in_runs(codes)
        if likeness < _LEAST_LIKENESS or (runs and _is_period(codes, np.hstack([target, features]))):
            continue
        crossed = _is_crossed(context, column, codes, rows)
        if is_number and not (crossed or even) and _is_amount(effects):
            continue
        many = count >= _VERY_MANY or (count >= _MANY and (runs or even))
        if many or crossed or (count >= _FEWEST_TO_RECOGNISE and of_features > _LEAST_LIKENESS):
            found.append(Candidate(column, count, likeness, runs, many or crossed))
    return sorted(found, key=lambda candidate: (not candidate.by_layout, -candidate.likeness))


def _codes(context: AuditContext, column: int, rows: Array) -> Array | None:
    """If the column holds text or whole numbers that repeat."""
    if context.kind(column) == DATE or np.nansum(context.column(column)[rows[:100]] % 1):
        return None
    values = context.column(column)[rows]
    if np.nansum(values % 1) or np.isnan(values).mean() > _MOST_GAPS:
        return None
    codes = codes_of(values)
    repeats = 1 - (codes.max() + 1) / len(rows)
    return codes if repeats > _FEWEST_REPEATS * len(rows) / len(context.present) else None


def _profile(context: AuditContext, rows: Array) -> tuple[Array, Array]:
    """The target comes with its residual from a linear fit, since a strong feature can hide an entity."""
    target, features = context.profile(rows)
    rest = target - features @ np.linalg.lstsq(features.T @ features, features.T @ target, rcond=1e-9)[0]
    return np.hstack([target, rest / np.maximum(rest.std(axis=0), 1e-6)]), features


def _shares(effects: Effects, is_number: bool) -> Array:
    """The share of each column's variance that goes with the codes, where it is beyond chance."""
    total = np.maximum(effects.total, 0) * (effects.errors > ERRORS)
    if not is_number:
        return total
    jagged = np.clip(effects.jagged, 0, total)
    return np.sqrt(total * jagged) * (jagged > _LEAST_JAGGED * total)


def _is_amount(effects: Effects) -> bool:
    """Whether the target itself goes with the size of the number, more than it jumps."""
    total, jagged = (np.split(shares, 2)[0].mean() for shares in (effects.total, effects.jagged))
    return bool(total - jagged > max(jagged, _LEAST_JAGGED))


def _is_period(codes: Array, table: Array) -> bool:
    """A series carries on from one year's last row to the next's first. A panel jumps between entities."""
    changes = np.diff(codes) != 0
    steps = np.diff(table, axis=0) ** 2 / 2  # 1 on average between unrelated rows
    within, across = steps[~changes].mean(axis=0), steps[changes].mean(axis=0)
    persistent = (within > 0) & (within < _PERSISTENT)
    return bool(persistent.any() and np.mean(across[persistent] < within[persistent] ** 0.75) > 0.5)


def _is_crossed(context: AuditContext, column: int, codes: Array, rows: Array) -> bool:
    """Whether each value meets each value of another column once, as a subject meets each visit."""
    share = shared_pairs(codes) / (len(rows) * (len(rows) - 1) / 2)
    others = [context.column(other) for other in context.searchable[:_MOST_PARTNERS] if other != column]
    for values in others if context.times is None else [context.times, *others]:
        partner = codes_of(values[rows])
        by_chance = share * shared_pairs(partner)
        # Values that meet once can fill no more than their grid.
        possible = by_chance >= _FEWEST_PAIRS and (partner.max() + 1) * (codes.max() + 1) >= 0.8 * len(rows)
        if possible and shared_pairs(partner * len(rows) + codes) < by_chance / 10:
            return True
    return False
