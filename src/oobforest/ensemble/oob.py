"""`model.oob_`: a model's out-of-bag results."""

import copy
import operator
from functools import cached_property
from typing import Any, Self

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.data.fingerprints import digest
from oobforest.data.index import index_of
from oobforest.data.tables import count_rows
from oobforest.display.results import Result
from oobforest.display.text import figure, percent
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.conformal import ConformalSets
from oobforest.ensemble.curve import Curve, small_jury_bias, trace
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.jury import Jury, find_jury
from oobforest.ensemble.oob_votes import OutOfBagVotes, other_rows
from oobforest.ensemble.plots import PLOTS
from oobforest.ensemble.quantiles.distribution import check_room, require_quantiles
from oobforest.ensemble.quantiles.learning import OutOfBagDistribution
from oobforest.ensemble.summary import Summary
from oobforest.ensemble.training import TrainingSet
from oobforest.metrics.intervals import check_level, score_interval
from oobforest.metrics.lookup import find_metric
from oobforest.metrics.quantiles import as_pinball, read_quantiles
from oobforest.tasks.base import LABELS, NUMBERS, PROBABILITIES

_CLASSES_SHOWN = 6


def _class_lines(coverage: dict[Any, float]) -> list[str]:
    by_class = sorted(coverage.items(), key=lambda item: item[1])
    shown = ", ".join(f"{label} {percent(share)}" for label, share in by_class[:_CLASSES_SHOWN])
    if (rest := len(by_class) - _CLASSES_SHOWN) > 0:
        shown += f", and {rest} others no lower"
    return [f"Coverage by class: {shown}"] if by_class else []


class OutOfBag(OutOfBagVotes, Result):
    """A read-only view of a model's error. Each row is judged by its jury: the trees that never saw it."""

    def __init__(
        self,
        ensemble: Ensemble,
        training: TrainingSet | None,
        bits: Array | None = None,
        summary: Summary | None = None,
    ) -> None:
        super().__init__(ensemble, training, bits)
        self._summary = summary

    @property
    def predictions(self) -> Array:
        """Each row's prediction by its jury: NaN, or None for a label, where it has none."""
        return self.task.predictions(self.estimates)

    @property
    def probabilities(self) -> Any:
        """Rows by `classes_`: the mean of the jury's probabilities, or NaN."""
        if PROBABILITIES not in self.task.offers:
            raise AttributeError(f"A model for {self.task.name} has no probabilities. Use oob_.predictions.")
        return self.task.probabilities(self.estimates)

    @property
    def jury_size(self) -> Array:
        """How many members judged each row."""
        return self.votes.sizes.copy()

    @property
    def covered(self) -> Array:
        """Whether each row has a jury."""
        return self.votes.sizes > 0

    @property
    def coverage(self) -> float:
        """The share of rows that have a jury. Rows of weight 0 do not count."""
        if self._training is None:
            return self.summary.coverage
        return float(self.covered[self.training.bags.present].mean())

    @property
    def class_coverage(self) -> dict[Any, float]:
        """For a classifier, the coverage of each class."""
        present, labels = self.training.bags.present, self.task.stratum_names
        strata = self.task.strata(self.training.y[present])
        if strata is None:
            return {}
        counts, judged = np.bincount(strata), np.bincount(strata, self.covered[present])
        return {labels[place]: float(judged[place] / counts[place]) for place in np.flatnonzero(counts)}

    @property
    def held_out(self) -> str:
        """What each member was kept from: rows, groups or time blocks."""
        return self.summary.held_out if self._training is None else self.training.bags.held_out

    def quantiles(self, quantiles: Any) -> Array:
        """Rows by quantiles: what `predict_quantiles` would say from each row's jury, or NaN."""
        levels = read_quantiles(quantiles)
        check_room(len(self.jury_size), levels)
        found = np.full((len(self.jury_size), len(levels)), np.nan)
        found[self.covered] = self.distribution.quantiles(levels)
        return found

    def prediction_intervals(self, level: float = 0.9) -> Array:
        """Rows by (low, high): what `predict_interval` would say, from each row's jury."""
        return self.quantiles(self.distribution.model.ends(level))

    def score(self, metric: Any = None, vote: str = "soft") -> float:
        """The score on the covered rows, or NaN if there are none.

        Args:
            metric: A name, `pinball(quantiles)` or a scikit-learn scorer. By default, accuracy or R².
            vote: "soft" averages the jury's probabilities; "hard" counts its votes.
        """
        task = self.task
        if vote not in (("soft", "hard") if LABELS in task.offers and task.outputs == 1 else ("soft",)):
            raise ValueError(
                f"vote must be 'soft' or, for a classifier with one output, 'hard'; not {vote!r}."
            )
        if vote == "hard" and self.training.sampling.repeats > 1:
            raise ValueError("These trees are terms of a sum, so none names a class alone. Use vote='soft'.")
        found = as_pinball(metric) or find_metric(metric, task)
        if self._training is None and found is find_metric(None, task) and vote == "soft":
            return self.summary.score
        if not self.covered.any():
            return np.nan
        if vote == "soft":
            return found(self.observed, self.estimates_for(found)[self._covered_rows])
        votes = self.ensemble.poll(self.training.table.rows, self.mask, hard=True)
        return found(self.observed, self.ensemble.estimates(votes)[self.covered])

    def interval(self, metric: Any = None, level: float = 0.95) -> tuple[float, float]:
        """Low and high bounds for the whole model's score on new rows, groups or periods."""
        check_level(level)
        found = as_pinball(metric) or find_metric(metric, self.task)
        if not self.covered.any():
            return np.nan, np.nan
        bias = 0.0
        if not as_pinball(metric):
            bias = small_jury_bias(self.ensemble, self.training, self.mask, self.votes, found)
        judged = self.estimates_for(found)[self._covered_rows]
        low, high = score_interval(found, self.observed, judged, self.units, bias, level)
        return float(low), float(high)

    def curve(self, metric: Any = None) -> Curve:
        """The score, the training score and the coverage as members are added."""
        return trace(self.ensemble, self.training, self.mask, find_metric(metric, self.task))

    def jury(self, row: int) -> Jury:
        """Who judged the row at this position, and what each said."""
        n_rows = len(self.training.y)
        if not -n_rows <= operator.index(row) < n_rows:
            raise IndexError(f"There is no row {row}: the model was fitted on {n_rows:,} rows.")
        return find_jury(self.ensemble, self.training, self.mask, int(row) % n_rows)

    def plot(self, ax: Any = None, *, kind: str | None = None) -> Any:
        """Draw the out-of-bag predictions, and return the axes.

        Args:
            ax: Matplotlib axes; by default, new ones.
            kind: For a classifier, "confusion" (the default), "reliability", "roc" or "precision_recall".
                For a regressor, "residuals".
        """
        kinds = {name: draw for name, (needs, draw) in PLOTS.items() if needs in self.task.offers}
        if kind is not None and kind not in kinds:
            raise ValueError(f"This model has no plot of kind {kind!r}. {suggestion(kind, kinds)}")
        self.require_one_output("A plot")
        return kinds[kind or next(iter(kinds))](self.observed, self.judged, ax)

    def attach(self, X: Any, y: Any) -> "OutOfBag":
        """Give a loaded model its training rows again. They must be the same, in the same order."""
        summary, n_rows = self.summary, self.summary.design.n_rows
        if count_rows(self.ensemble.read(X)) != n_rows:
            raise other_rows(n_rows)
        table = self.ensemble.keep(X, summary.design.absent)
        values = self.task.encode(y, table.n_rows)
        training = TrainingSet(table, self.task, values, summary.design, summary.sampling, index_of(X))
        if training.fingerprint != summary.fingerprint:
            raise other_rows(n_rows)
        self._training = training
        return self

    # What follows serves the rest of the package.

    def of(self, ensemble: Ensemble) -> Self:
        """The view of the same members on other threads, or with another calibrator or positive class."""
        view = copy.copy(self)
        view._ensemble = ensemble
        if ensemble.calibrator is not self.ensemble.calibrator:
            view._forget()
        elif ensemble.task is not self.task and self.has_rows:
            view._summary = None  # its score follows the threshold
        return view

    def grown(self, ensemble: Ensemble, bits: Array) -> Self:
        """The view of an ensemble that has gained members. Only their votes are still to be counted."""
        view = copy.copy(self)
        view._ensemble, view._bits = ensemble, np.concatenate([self.mask.bits, bits])
        view._forget()
        return view

    def _forget(self) -> None:
        self._summary = None
        for name in ("_calibrated", "distribution", "conformal", "importances"):
            vars(self).pop(name, None)

    def estimates_for(self, metric: Any) -> Array:
        """What this metric scores, of every row."""
        if found := as_pinball(metric):
            return self.quantiles(found.levels)
        estimates, forest = self.estimates, self.ensemble
        if metric.is_ranking and isinstance(forest, Forest) and len(forest.trees.nodes) == len(forest):
            # With no split, juries differ only by lacking their own row, which would rank rows backwards.
            estimates[self._covered_rows] = self.judged.mean(axis=0)
        return estimates

    @cached_property
    def conformal(self) -> Any:
        self.require_one_output("An interval or a set")
        if self._summary is not None and self._summary.conformal is not None:
            return self._summary.conformal
        if PROBABILITIES in self.task.offers:
            return ConformalSets.learn(self.observed, self.judged)
        return self.distribution.model.for_new_rows() if NUMBERS in self.task.offers else None

    @cached_property
    def distribution(self) -> OutOfBagDistribution:
        require_quantiles(self.task)
        return OutOfBagDistribution(self)

    @cached_property
    def importances(self) -> Array | None:
        if self._summary is not None and self._summary.importances is not None:
            return self._summary.importances
        return self.ensemble.importances(self.training, self.mask)

    @property
    def baseline(self) -> Array | None:
        """The estimate of a model that knows no features: the classes' shares, or the mean."""
        return self.training.observed.baseline()[0].copy() if self.has_rows else self.summary.baseline

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            training = self.training
            self._summary = Summary(
                fingerprint=training.fingerprint,
                unordered_fingerprint=digest(np.sort(training.hashes)),
                design=training.design,
                sampling=training.sampling,
                held_out=self.held_out,
                coverage=self.coverage,
                score=self.score(),
                conformal=self.conformal if self.task.outputs == 1 and self.covered.any() else None,
                importances=self.importances,
                baseline=self.baseline,
            )
        return self._summary

    def __reduce__(self) -> tuple[Any, ...]:
        return OutOfBag, (self.ensemble, None, None, self.summary)

    def __copy__(self) -> Self:
        view = type(self).__new__(type(self))
        vars(view).update(vars(self))
        return view

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy.copy(self)

    def _score_line(self) -> str:
        line = f"Out-of-bag {find_metric(None, self.task).name} {figure(self.score())}"
        return line + (
            " (95% interval {} to {})".format(*map(figure, self.interval())) if self.has_rows else ""
        )

    def _headline(self) -> list[str]:
        score = self._score_line()
        held_out, coverage = f"Held out: {self.held_out}", f"Coverage: {percent(self.coverage)}"
        if self._training is None:
            return [score, held_out, coverage, "For more, call oob_.attach(X, y) with the training rows."]
        sizes = self.votes.sizes[self.training.bags.present]
        coverage += (
            f" of {len(sizes):,} rows, "
            f"by juries of {sizes.mean():.0f} of {len(self.ensemble):,} {self.ensemble.noun} on average"
        )
        return [score, held_out, coverage, *_class_lines(self.class_coverage)]

    def _shown(self) -> dict[str, Any]:
        return {}

    def _columns(self) -> dict[str, Any]:
        columns = self.task.target_columns(self.training.y) | self.task.columns(self.estimates)
        return columns | {"jury_size": self.jury_size}

    def _index(self) -> Any:
        return self.training.index
