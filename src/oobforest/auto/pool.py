"""The trees that have been grown so far, and each candidate's out-of-bag prediction."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from oobforest.auto.additive import Additive
from oobforest.auto.binning import BinnedTable
from oobforest.auto.parts import ADDITIVE, STRENGTHS, Part, can_shrink, plan_parts
from oobforest.auto.residuals import ResidualJob
from oobforest.auto.sample import Draws, Sample, as_votes
from oobforest.compiled.buffers import Array
from oobforest.data.tables import RankedTable
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.training import TrainingSet
from oobforest.sampling.draw import OUT_OF_BAG
from oobforest.trees.assembling import interleave
from oobforest.trees.nodes import Trees


@dataclass(eq=False)
class Grown:
    """A part, its trees in the order of their bags, and their departures summed over each row's jury."""

    part: Part
    batches: list[Trees] = field(default_factory=list)
    sums: Array | float = 0.0


class Candidates(NamedTuple):
    """One for each part and strength of shrinkage, and one for the additive model alone.

    A forest on residuals is a candidate together with the additive model that it corrects.
    """

    departures: Array  # candidates by rows by width: the jury's mean prediction, less its bags' mean
    owners: Array  # the name of each one's part
    strengths: Array
    additive: Array  # whether each includes the additive model

    def without(self, allowed: Array, name: str) -> Array:
        return allowed & ~(self.additive if name == ADDITIVE else self.owners == name)


class Pool:
    """Every part has one tree in each bag, so that every jury holds the parts in the same proportion.

    Attributes:
        forests: The parts that are in use, by name.
        binned: The table of the additive model, if that is in use.
        additives: Each bag's additive model, if that is in use.
    """

    def __init__(self, training: TrainingSet, n_jobs: int | None) -> None:
        self.training, self.n_jobs, self.sample = training, n_jobs, Sample.of(training)
        self.table, task = cast(RankedTable, training.table), training.task
        n_rows, n_columns = len(training.bags.present), self.table.schema.n_columns
        parts = plan_parts(task, n_rows, n_columns, sparse.issparse(self.table.rows), n_jobs)
        self.forests = {part.name: Grown(part) for part in parts}
        self.shrinks = can_shrink(task, n_rows)
        self.draws = Draws(training, self.sample)
        self.additives: list[Additive] = []
        self.binned: BinnedTable | None = None
        if any(part.on_residuals for part in parts):
            self.binned = BinnedTable.of(self.table, training.bags.present, self.sample.rows)
        self._additive_sums = np.zeros_like(self.sample.targets)

    def __len__(self) -> int:
        return len(self.draws.counts)

    @property
    def strengths(self) -> Array:
        """In the units of the bags' weights."""
        return self.draws.row_weight * np.array(STRENGTHS if self.shrinks else [0], float)

    def grow(self, n_bags: int, runner: Runner) -> None:
        bags = range(len(self), n_bags)
        self.draws.extend(n_bags)
        for grown in self.forests.values():
            if not grown.part.on_residuals:
                self._add(grown, grown.part.builder.build(self.training, bags, runner)[0].trees, bags)
        if self.binned is not None:
            self._grow_on_residuals(self.binned, bags, runner)

    def drop(self, name: str) -> None:
        if name == ADDITIVE:
            self.binned, self.additives = None, []
            self.forests = {name: own for name, own in self.forests.items() if not own.part.on_residuals}
        else:
            self.forests.pop(name, None)

    def stop_splitting_below(self, name: str, rows: int) -> None:
        """For the trees of this part that are still to be grown."""
        part = self.forests[name].part
        builder = replace(part.builder, min_samples_split=max(rows, part.builder.min_samples_split))
        self.forests[name].part = replace(part, builder=builder)

    def candidates(self) -> Candidates:
        sums, labels = [self._additive_sums[None][: self.binned is not None]], []
        if self.binned is not None:
            labels.append((ADDITIVE, np.inf, True))
        for name, grown in self.forests.items():
            sums.append(grown.sums + grown.part.on_residuals * self._additive_sums)
            labels += [(name, strength, grown.part.on_residuals) for strength in self.strengths]
        owners, strengths, additive = zip(*labels, strict=True) if labels else ((), (), ())
        departures = np.concatenate(sums) / np.maximum(self.draws.judges.sum(axis=0), 1)[:, None]
        return Candidates(departures, np.array(owners, str), np.array(strengths), np.array(additive, bool))

    def _add(self, grown: Grown, trees: Trees, bags: range) -> None:
        grown.batches.append(trees)
        judges = self.draws.judges[bags.start :]
        grown.sums += self.sample.departures(trees, judges, self.strengths, self.n_jobs)

    def _grow_on_residuals(self, binned: BinnedTable, bags: range, runner: Runner) -> None:
        training, forests = self.training, [own for own in self.forests.values() if own.part.on_residuals]
        options = [own.part.builder.options(training, self.table.schema) for own in forests]
        targets = as_votes(training.task, training.task.ideal(training.y))
        job = ResidualJob(self.table.ranks, binned.bins, binned.shares, training.bags, targets, options)
        batches = []
        for batch in job.run(bags, runner, self.n_jobs):
            for additive in batch.additives:
                judged = np.flatnonzero(self.draws.counts[len(self.additives)] == OUT_OF_BAG)
                self._additive_sums[judged] += additive.predict(binned.bins, self.sample.rows[judged])
                self.additives.append(additive)
            batches.append(batch.forests)
            runner.advance(sum(map(len, batch.forests)))
        for grown, trees in zip(forests, zip(*batches, strict=True), strict=True):
            self._add(grown, interleave(trees, 1), bags)
