"""The trees that have been grown so far, and each candidate's out-of-bag prediction."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from oobforest.auto.additive import Additive
from oobforest.auto.binning import BinnedTable
from oobforest.auto.parts import ADDITIVE, Part, can_shrink, plan_parts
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

    A part on residuals is a candidate together with the parts that it corrects.
    """

    departures: Array  # candidates by rows by width: the jury's mean prediction, less its bags' mean
    owners: Array  # the name of each one's part
    shares: dict[str, Array]  # for each part, candidates by its strengths: how much of that each includes

    def including(self, name: str) -> Array:
        shares = self.shares.get(name, np.empty((len(self.owners), 0)))
        return shares.sum(axis=1) > 0


class Pool:
    """Every part has its trees in each bag, so that every jury holds the parts in the same proportion.

    Attributes:
        tried: The names of all parts, in use or not.
        forests: The parts that are in use, by name.
        binned: The table of the additive model, if that is in use.
        additives: Each bag's additive model, if that is in use.
    """

    def __init__(self, training: TrainingSet, one_forest: bool, n_jobs: int | None) -> None:
        self.training, self.n_jobs, self.sample = training, n_jobs, Sample.of(training)
        self.table, task = cast(RankedTable, training.table), training.task
        n_rows, n_columns = len(training.bags.present), self.table.schema.n_columns
        parts = plan_parts(task, n_rows, n_columns, sparse.issparse(self.table.rows), one_forest, n_jobs)
        self.forests = {part.name: Grown(part) for part in parts}
        self.shrinks = can_shrink(task, n_rows)
        self.draws = Draws(training, self.sample)
        self.additives: list[Additive] = []
        self.binned: BinnedTable | None = None
        if any(part.starts_from for part in parts):
            self.binned = BinnedTable.of(self.table, training.bags.present, self.sample.rows)
        self.tried = [*self.forests, *([ADDITIVE] if self.binned else [])]
        self._additive_sums = np.zeros_like(self.sample.targets)

    def __len__(self) -> int:
        return len(self.draws.counts)

    def strengths(self, name: str) -> Array:
        """A part's, in the units of the bags' weights."""
        return self.draws.row_weight * np.array(self.forests[name].part.strengths, float)

    def grow(self, n_bags: int, runner: Runner) -> None:
        bags = range(len(self), n_bags)
        self.draws.extend(n_bags)
        for grown in self.forests.values():
            if not grown.part.starts_from:
                self._add(grown, grown.part.builder.build(self.training, bags, runner)[0].trees, bags)
        if self.binned is not None:
            self._grow_on_residuals(self.binned, bags, runner)

    def drop(self, name: str) -> None:
        """A part, and those that start from it."""
        if name == ADDITIVE:
            self.binned, self.additives = None, []
        self.forests.pop(name, None)
        self.forests = {key: own for key, own in self.forests.items() if name not in own.part.starts_from}

    def keep(self, names: Array) -> None:
        for name in set(self.tried) - set(names.tolist()):
            self.drop(name)

    def stop_splitting_below(self, name: str, rows: int) -> None:
        """For the trees of this part that are still to be grown."""
        part = self.forests[name].part
        builder = replace(part.builder, min_samples_split=max(rows, part.builder.min_samples_split))
        self.forests[name].part = replace(part, builder=builder)

    def candidates(self) -> Candidates:
        sums = {ADDITIVE: self._additive_sums[None]} if self.binned is not None else {}
        sums |= {name: cast(Array, grown.sums) for name, grown in self.forests.items()}
        owners = np.array([name for name, own in sums.items() for _ in own], str)
        departures = np.concatenate([self._additive_sums[None][:0], *sums.values()])
        shares = {name: np.eye(len(owners))[:, owners == name] for name in sums}
        for name, grown in self.forests.items():
            for earlier, share in grown.part.starts_from.items():
                departures[owners == name] += share * sums[earlier]
                shares[earlier][owners == name] = share
        departures /= np.maximum(self.draws.judges.sum(axis=0), 1)[:, None]
        return Candidates(departures, owners, shares)

    def _add(self, grown: Grown, trees: Trees, bags: range) -> None:
        grown.batches.append(trees)
        judges = self.draws.judges[bags.start :].repeat(grown.part.stages, axis=0)
        grown.sums += self.sample.departures(trees, judges, self.strengths(grown.part.name), self.n_jobs)

    def _grow_on_residuals(self, binned: BinnedTable, bags: range, runner: Runner) -> None:
        training, forests = self.training, [own for own in self.forests.values() if own.part.starts_from]
        job = ResidualJob(
            ranks=self.table.ranks,
            rows=self.table.rows,
            bins=binned.bins,
            shares=binned.shares,
            bags=training.bags,
            targets=as_votes(training.task, training.task.ideal(training.y)) - self.draws.means[0],
            row_weight=self.draws.row_weight,
            parts=[(own.part, own.part.builder.options(training, self.table.schema)) for own in forests],
        )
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
