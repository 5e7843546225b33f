"""The rows that a model is fitted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import digest, hash_rows, scramble
from oobforest.data.tables import Table
from oobforest.metrics.base import Observed
from oobforest.sampling.bags import Bags, SamplingOptions
from oobforest.sampling.design import Design


@dataclass(frozen=True, eq=False)
class TrainingSet:
    table: Table
    task: Any
    y: Array
    design: Design
    sampling: SamplingOptions
    index: Any = None  # of the user's pandas table

    @cached_property
    def bags(self) -> Bags:
        return Bags(self.sampling, self.design, self.task, self.y, lambda: self.hashes)

    @property
    def observed(self) -> Observed:
        return Observed.of(self.task, self.y, self.design.weights)

    @cached_property
    def centre(self) -> float:
        return self.task.centre(self.y[self.bags.present])

    @cached_property
    def hashes(self) -> Array:
        return hash_cases(self.table.hashes, self.y, self.design)

    @property
    def fingerprint(self) -> str:
        return digest(self.hashes)


def hash_cases(row_hashes: Array, y: Array, design: Design | None = None) -> Array:
    """A hash of each row with its target. Rows of weight 0 get 0."""
    hashes = scramble(row_hashes) + hash_rows(y)
    return hashes if design is None or design.absent is None else hashes * ~design.absent
