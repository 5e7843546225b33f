"""A fit in progress: the one path of trees, forests, bagging, tuning and Dask."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.builder import Builder, Runner
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.stopping import has_settled
from oobforest.ensemble.survival.steps import defer_steps
from oobforest.ensemble.training import TrainingSet
from oobforest.tasks.base import PROBABILITIES
from oobforest.trees.shrinkage import shrink

NO_OOB_ROWS = (
    "every member was trained on every row. Fit with bootstrap=True, or with a sampler such as Subsample()"
)
_MIXED_BAGS = "warm_start added members on other rows, weights or bags than the earlier ones had. Fit afresh"


class Fit:
    """It grows, and finishes into a `Fitted`. Neither step changes an ensemble that already exists.

    Attributes:
        oob: The out-of-bag results of the members so far.
        why_no_oob: Why those cannot be used, if they cannot.
    """

    oob: OutOfBag

    def __init__(self, builder: Builder, training: TrainingSet, earlier: Fitted | None = None) -> None:
        self.builder, self.training, self.earlier = builder, training, earlier
        self.why_no_oob = None if training.bags.leaves_rows_out else NO_OOB_ROWS
        self.ensemble: Ensemble | None = None
        self.choices: dict[str, Any] | None = None
        if earlier is not None:
            self.ensemble, self.oob = earlier.ensemble, OutOfBag(earlier.ensemble, training)
            if not self._continues(earlier):
                self.why_no_oob = _MIXED_BAGS

    def __len__(self) -> int:
        return 0 if self.ensemble is None else len(self.ensemble)

    def grow(self, size: int, runner: Runner) -> None:
        if size <= len(self):
            return
        members, is_first = range(len(self), size), self.ensemble is None
        self.ensemble, bits = self.builder.build(self.training, members, runner, self.ensemble)
        self.oob = (
            OutOfBag(self.ensemble, self.training, bits) if is_first else self.oob.grown(self.ensemble, bits)
        )

    def grow_until_settled(self, sizes: list[int], runner: Runner) -> None:
        """Stop at the first of these sizes at which more members would no longer matter."""
        for size in sizes:
            self.grow(size, runner)
            if size != sizes[-1] and has_settled(self.oob):
                return

    def shrink(self, strength: float) -> None:
        """Shrink the leaves of a forest by a strength that was chosen out of bag."""
        forest, bits = self.oob.ensemble, self.oob.mask.bits
        self.ensemble = replace(
            forest, trees=shrink(forest.trees, strength, PROBABILITIES in forest.task.offers)
        )
        self.oob, self.choices = OutOfBag(self.ensemble, self.training, bits), {"shrinkage": strength}

    def finish(self, score: Callable[[Any, Any], Any] | None = None) -> Fitted:
        """`score` is a function of the targets and their out-of-bag predictions, to give `oob_score_`."""
        oob, task = self.oob, self.training.task
        return Fitted(
            ensemble=oob.ensemble,
            oob=None if self.why_no_oob else oob,
            why_no_oob=self.why_no_oob,
            seed=self.training.sampling.seed,
            n_rows=self.training.table.n_rows,
            leaf_targets=defer_steps(oob.ensemble, self.training, self.earlier),
            choices=self.choices,
            own_score=score and score(task.decode(oob.observed.y), task.predictions(oob.judged)),
        )

    def _continues(self, earlier: Fitted) -> bool:
        """Whether the earlier members' bags are those that this fit would have given them."""
        if earlier.oob is None:
            return earlier.why_no_oob == self.why_no_oob
        old, new = earlier.oob.training if earlier.oob.has_rows else earlier.oob.summary, self.training
        same_bags = old.design.matches(new.design) and old.sampling.describe() == new.sampling.describe()
        return same_bags and old.fingerprint == new.fingerprint
