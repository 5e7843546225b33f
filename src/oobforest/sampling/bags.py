"""The bags of one fit. Each follows from the seed and the member's number, so none is stored."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.primitives.random import Random
from oobforest.runtime.threads import slices
from oobforest.sampling.blocks import choose_blocks, show_span
from oobforest.sampling.design import Design
from oobforest.sampling.draw import ASIDE, OUT_OF_BAG, Plan, draw_bags
from oobforest.sampling.samplers import DRAWN_SHARE, Balanced, Blocks, Bootstrap, Fixed, Sampler, Subsample
from oobforest.sampling.weights import in_proportion, row_products
from oobforest.tasks.base import Task


@dataclass(frozen=True, eq=False)
class SamplingOptions:
    """The sampling parameters of a fit."""

    seed: int
    sampler: Sampler | None = None
    replace: bool = True  # scikit-learn's `bootstrap`
    size: float | None = None  # its `max_samples`
    class_weights: Any = None  # per channel
    exact: bool = True  # whether a bag has just `size` draws under weights too; format version 1 lacked this
    repeats: int = 1  # how many consecutive members share a bag

    def describe(self) -> dict[str, Any]:
        sampler = None if self.sampler is None else self.sampler.describe()
        return vars(self) | {"sampler": sampler, "class_weights": np.asarray(self.class_weights).tolist()}

    @property
    def takes_every_row(self) -> bool:
        return self.sampler is None and not self.replace and self.size is None


class Bags:
    """The bags that some sampling options give on some rows.

    Attributes:
        split_weights: Weights that the bags do not account for, and that members must apply themselves.
        units: For each row, the number of the group or block within which errors go together; None for rows.
        held_out: What a member is kept from, in words.
    """

    def __init__(
        self,
        sampling: SamplingOptions,
        design: Design,
        task: Task,
        y: Array,
        hash_rows: Callable[[], Array],
    ) -> None:
        self.sampling, self.design, self.n_rows = sampling, design, design.n_rows
        weights = design.weights
        if sampling.class_weights is not None:
            factors = sampling.class_weights[y.astype(np.intp)]
            weights = row_products(factors if weights is None else np.column_stack([factors, weights]))
            if not weights.any():
                raise ValueError(
                    "class_weight gives every row a weight of zero, so there is no row to learn from."
                )
        self.present = np.arange(self.n_rows, dtype=np.int32) if weights is None else np.flatnonzero(weights)
        if weights is not None and np.ptp(weights[self.present]) == 0:
            weights = None
        self.units, self.held_out = design.groups, "rows"
        if design.groups is not None:
            self.held_out = f"groups ({len(np.unique(design.groups[self.present])):,})"
        self.split_weights: Array | None = None
        self.plan: Plan | None = None
        self.draws = _read_draws(sampling.sampler, design) if isinstance(sampling.sampler, Fixed) else None
        if self.draws is not None or sampling.takes_every_row:
            self.split_weights = weights
            self.leaves_rows_out = self.draws is not None
        else:
            self.plan = self._make_plan(task, y, weights, hash_rows)
            self.leaves_rows_out = self.plan.replace or self.plan.fraction < 1 or design.times is not None

    def draw(self, members: range) -> Array:
        """Members by rows."""
        bags = np.full((len(members), self.n_rows), ASIDE, np.int32)
        if self.plan is not None:
            scratch = np.empty(len(self.plan.rows) + self.n_rows + 2 * self.plan.n_classes, np.int32)
            if not draw_bags(self.plan, members.start, Random(), scratch, bags):
                raise ValueError(
                    "The sampler leaves nothing to train on. "
                    "Draw more rows, or give Blocks a shorter gap or length."
                )
        elif self.draws is None:
            bags[:, self.present] = 1
        else:
            for bag, member in zip(bags, members, strict=True):
                drawn = self.draws[member // self.sampling.repeats]
                bag[self.present] = np.bincount(drawn, minlength=self.n_rows)[self.present]
                if not (bag > 0).any():
                    raise ValueError(f"Every row in draw {member} of Fixed has a weight of zero.")
                if (groups := self.design.groups) is not None:
                    bag[(bag == OUT_OF_BAG) & np.isin(groups, groups[bag > 0])] = ASIDE
        return bags

    def positions(self, member: int) -> Array:
        """The rows of one bag, repeated as often as they were drawn."""
        counts = np.maximum(self.draw(range(member, member + 1))[0], 0)
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), counts)

    @property
    def is_plain_bootstrap(self) -> bool:
        unweighted = self.design.weights is None and self.sampling.class_weights is None
        return self.plan is not None and self.plan.replace and self.units is None and unweighted

    def out_of_bag(self, members: range) -> Array:
        """Members by bytes: a bit for each row that is out of the member's bag."""
        parts = slices(members.stop, 1 + 2**20 // self.n_rows, members.start)
        return np.concatenate([pack_oob(self.draw(part)) for part in parts])

    def _make_plan(self, task: Task, y: Array, weights: Array | None, hash_rows: Callable[[], Array]) -> Plan:
        design, sampler = self.design, self.sampling.sampler
        labels = task.strata(y)
        if isinstance(sampler, Balanced) and labels is None:
            raise ValueError("Balanced() needs classes, and one column of them. Use another sampler.")
        if isinstance(sampler, Blocks) and design.times is None:
            raise ValueError("Blocks needs to know when each row happened. Pass time= to fit.")
        rows = self._order_rows(hash_rows, weights is not None or isinstance(sampler, Balanced))
        fraction, replace = self._choose_draw(labels is not None, len(rows))
        # Strata would round a bag's size, and groups or blocks change it anyway.
        exact = self.sampling.exact and self.sampling.size is not None and self.units is None
        exact = exact and design.times is None
        stratified = (not replace and not exact) or design.groups is not None
        order = None if replace else task.bag_order(y)
        units, starts = _number_units(
            None if design.groups is None else design.groups[rows],
            labels[rows] if labels is not None and stratified else np.zeros(len(rows), np.int32),
            None if order is None else order[rows],
        )
        plan = Plan(
            seed=self.sampling.seed,
            repeats=self.sampling.repeats,
            n_rows=self.n_rows,
            rows=rows[: 0 if rows is self.present and len(rows) == self.n_rows else None].astype(np.int32),
            units=units,
            stratum_starts=starts,
            fraction=fraction,
            replace=replace,
            grouped=design.groups is not None,
            spread=order is not None,
        )
        if design.times is not None:
            self._add_blocks(plan, design.times, rows, task.series(y[rows]))
        if isinstance(sampler, Balanced) and labels is not None:
            plan.classes, plan.n_classes = labels[rows], len(task.stratum_names)
            plan.surplus = OUT_OF_BAG if self.units is None else ASIDE
        if weights is not None and exact and replace:
            plan.weights, plan.size = weights[rows] / weights.max(), round(fraction * len(rows))
            plan.fraction = max(fraction, 1.0)  # a small bag is still chosen from all rows off the jury
        elif weights is not None and exact:
            self.split_weights = weights
        elif weights is not None:
            plan.chances, plan.copies = in_proportion(weights[rows])
        return plan

    def _order_rows(self, hash_rows: Callable[[], Array], thins_rows: bool) -> Array:
        """Where groups or times are given, an order that follows from the rows' contents alone."""
        rows, times = self.present, self.design.times
        if times is None:
            order_matters = self.design.groups is not None and thins_rows
            return rows[np.argsort(hash_rows()[rows])] if order_matters else rows
        rows = rows[np.argsort(times[rows])]
        return rows if np.diff(times[rows]).all() else rows[np.lexsort((hash_rows()[rows], times[rows]))]

    def _choose_draw(self, has_classes: bool, n_present: int) -> tuple[float, bool]:
        """The share of the units to draw, and whether with replacement."""
        sampler, size = self.sampling.sampler, self.sampling.size
        if isinstance(sampler, Subsample):
            if not (isinstance(sampler.fraction, numbers.Real) and 0 < float(sampler.fraction) <= 1):
                raise ValueError(
                    f"Subsample needs a fraction above 0 and at most 1, not {sampler.fraction!r}."
                )
            return sampler.fraction, False
        if size is not None:
            draws = size if isinstance(size, numbers.Integral) else max(int(size * n_present), 1)
            if draws > (2**31 - 1 if self.sampling.replace else n_present):
                raise ValueError(
                    f"max_samples asks for {draws:,} rows, which is too many to draw from {n_present:,}."
                )
            return draws / n_present, self.sampling.replace
        return (DRAWN_SHARE, False) if has_classes and not isinstance(sampler, Bootstrap) else (1.0, True)

    def _add_blocks(self, plan: Plan, times: Array, rows: Array, series: Array) -> None:
        blocks = self.sampling.sampler if isinstance(self.sampling.sampler, Blocks) else Blocks()
        dated = self.design.dated
        plan.times = times[rows]
        plan.length, plan.gap = choose_blocks(blocks.length, blocks.gap, plan.times, dated, series)
        words = f"time blocks (length {show_span(plan.length, dated)}, gap {show_span(plan.gap, dated)})"
        self.held_out = words if self.units is None else f"{self.held_out} and {words}"
        periods = np.unique(np.floor(times / plan.length), return_inverse=True)[1]
        if self.units is None or periods.max() < self.units.max():  # the coarser gives the wider interval
            self.units = periods


def pack_oob(bags: Array) -> Array:
    return np.packbits(bags == OUT_OF_BAG, axis=1, bitorder="little")


def _number_units(groups: Array | None, strata: Array, order: Array | None) -> tuple[Array, Array]:
    """Each row's unit, and where each stratum's units start.

    A group is in the stratum of most of its rows. A stratum's units follow `order`, or a group's mean of it.
    """
    if groups is not None:
        present, groups = np.unique(groups, return_inverse=True)
        if len(present) < 2:
            raise ValueError(
                "There is only one group, so none can be held out. "
                "Give at least 2 groups, or leave groups out."
            )
        span = int(strata.max()) + 1
        pairs, counts = np.unique(groups * span + strata, return_counts=True)
        pairs = pairs[np.lexsort((-counts, pairs // span))]
        strata = (pairs % span)[np.unique(pairs // span, return_index=True)[1]]
        order = None if order is None else np.bincount(groups, order) / np.bincount(groups)
    units = np.empty(len(strata), np.int32)
    keys = [strata.astype(np.int16)] if order is None else [order, strata.astype(np.int16)]
    units[np.lexsort(keys)] = np.arange(len(strata))
    starts = np.unique(np.cumsum([0, *np.bincount(strata)])).astype(np.int32)
    return units if groups is None else units[groups], starts


def _read_draws(sampler: Fixed, design: Design) -> list[Array]:
    if design.times is not None:
        raise ValueError("Fixed bags cannot keep a gap in time. Leave out time=, or use Blocks.")
    draws = [np.asarray(draw) for draw in sampler.draws]
    for member, draw in enumerate(draws or [np.empty(0)]):
        if (
            draw.ndim != 1
            or draw.dtype.kind not in "iu"
            or len(draw) == 0
            or draw.min() < 0
            or draw.max() >= design.n_rows
        ):
            raise ValueError(
                f"Draw {member} of Fixed must be a list of row positions from 0 to {design.n_rows - 1}."
            )
    return [draw.astype(np.intp) for draw in draws]
