"""`model.oob_`: what the juries say."""

import copy
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.data.fingerprints import digest
from oobforest.data.tables import count_rows
from oobforest.display.results import Result
from oobforest.display.text import figure, percent
from oobforest.ensemble import plots
from oobforest.ensemble.base import Ensemble, TrainingSet, hash_cases
from oobforest.ensemble.conformal import Conformal
from oobforest.ensemble.curve import Curve, trace
from oobforest.ensemble.jury import Jury, hear_each
from oobforest.metrics.intervals import check_level, number_units, score_interval
from oobforest.metrics.scores import Metric, Observed, find_metric
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import OOBMask


class RowsNotKept(AttributeError, ValueError):
    """An AttributeError too, so that `hasattr` and `dir` work on a loaded model."""


@dataclass(frozen=True, eq=False)
class Summary:
    """What is saved in place of the training rows."""

    fingerprint: str
    unordered_fingerprint: str
    design: Design
    sampling: SamplingOptions
    held_out: str
    coverage: float
    score: float
    conformal: Conformal | None


def _other_rows(n_rows: int) -> ValueError:
    return ValueError(
        f"These are not the {n_rows:,} rows that the model was fitted on, in the same order: "
        "their fingerprint differs."
    )


class OutOfBag(Result):
    """A model's account of its own error. Each row is judged only by members that never saw it."""

    def __init__(
        self, ensemble: Ensemble, training: TrainingSet | None, summary: Summary | None = None
    ) -> None:
        self.ensemble, self._training, self._summary = ensemble, training, summary
        self._bits: Array | None = None
        self._tally: tuple[int, Votes | None] = 0, None  # how many members have voted, and how
        self._calibrated: Array | None = None
        self._conformal = None if summary is None else summary.conformal

    @property
    def predictions(self) -> Array:
        """Each row's prediction by its jury: NaN, or None for a label, where it has none."""
        target, covered = self.ensemble.target, self.covered
        predictions = target.predictions(self.estimates)
        if target.classes is not None and not covered.all():
            predictions = predictions.astype(object)
            predictions[~covered] = None
        return predictions

    @property
    def probabilities(self) -> Any:
        """Rows by `classes_`: the mean of the jury's probabilities, or NaN."""
        if self.ensemble.target.classes is None:
            raise AttributeError("A regressor has no probabilities. Use oob_.predictions.")
        return self.ensemble.target.probabilities(self.estimates)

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
        target, present = self.ensemble.target, self.training.bags.present
        if target.classes is None or target.outputs > 1:
            return {}
        y = self.training.y[present, 0].astype(np.intp)
        counts, judged = (
            np.bincount(y, weights, target.channels) for weights in (None, self.covered[present])
        )
        return {
            label: float(judged[c] / counts[c])
            for c, label in enumerate(target.classes[0].tolist())
            if counts[c]
        }

    @property
    def held_out(self) -> str:
        """What each member was kept from: rows, groups or time blocks."""
        return self.summary.held_out if self._training is None else self.training.bags.held_out

    def score(self, metric: Any = None, vote: str = "soft") -> float:
        """The score on the covered rows, or NaN if there are none.

        Args:
            metric: A name or a scikit-learn scorer. By default, accuracy or R².
            vote: "soft" averages the jury's probabilities; "hard" counts its votes.
        """
        target = self.ensemble.target
        if vote not in ("soft", "hard") or (
            vote == "hard" and (target.classes is None or target.outputs > 1)
        ):
            raise ValueError(
                f"vote must be 'soft' or, for a classifier with one output, 'hard'; not {vote!r}."
            )
        found = find_metric(metric, target)
        if self._training is None and found is find_metric(None, target) and vote == "soft":
            return self.summary.score
        if not self.covered.any():
            return np.nan
        if vote == "soft":
            return found(self.observed, self.judged)
        votes = self.ensemble.poll(self.training.table.rows, self.juries, hard=True)
        return found(self.observed, self.ensemble.estimates(votes)[self.covered])

    def interval(self, metric: Any = None, level: float = 0.95) -> tuple[float, float]:
        """Low and high bounds for the whole model's score on new rows, groups or periods."""
        check_level(level)
        found = find_metric(metric, self.ensemble.target)
        if not self.covered.any():
            return np.nan, np.nan
        low, high = score_interval(
            found, self.observed, self.judged, self.units, self._small_jury_bias(found), level
        )
        return float(low), float(high)

    def curve(self, metric: Any = None) -> Curve:
        """The score, the training score and the coverage as members are added."""
        return trace(self.ensemble, self.training, self.juries, find_metric(metric, self.ensemble.target))

    def jury(self, row: int) -> Jury:
        """Who judged the row at this position, and what each said."""
        training, target = self.training, self.ensemble.target
        if not -len(training.y) <= operator.index(row) < len(training.y):
            raise IndexError(f"There is no row {row}: the model was fitted on {len(training.y):,} rows.")
        row = int(row) % len(training.y)
        members = np.flatnonzero(self.juries.bits[:, row >> 3] >> (row & 7) & 1)
        said = hear_each(self.ensemble, members, training.table.take(np.array([row])), 1)[:, 0]
        probabilities = None if target.classes is None else target.probabilities(said)
        return Jury(
            row, target.decode(training.y[[row]])[0], members, target.predictions(said), probabilities
        )

    def plot(self, ax: Any = None, *, kind: str | None = None) -> Any:
        """Draw the out-of-bag predictions, and return the axes.

        Args:
            ax: Matplotlib axes; by default, new ones.
            kind: For a classifier, "confusion" (the default), "reliability", "roc" or "precision_recall".
                For a regressor, "residuals".
        """
        kinds: dict[str, Any] = (
            plots.FOR_NUMBERS if self.ensemble.target.classes is None else plots.FOR_CLASSES
        )
        if kind is not None and kind not in kinds:
            raise ValueError(f"This model has no plot of kind {kind!r}. {suggestion(kind, kinds)}")
        self.require_one_output("A plot")
        return kinds[kind or next(iter(kinds))](self.observed, self.judged, ax)

    def attach(self, X: Any, y: Any) -> "OutOfBag":
        """Give a loaded model its training rows again. They must be the same, in the same order."""
        summary, target = self.summary, self.ensemble.target
        training = None
        if len(y) == summary.design.n_rows:
            table = self.ensemble.keep(X, summary.design.absent)
            training = TrainingSet(
                table, target, target.encode(y, table.n_rows), summary.design, summary.sampling
            )
        if training is None or training.fingerprint != summary.fingerprint:
            raise _other_rows(summary.design.n_rows)
        self._training = training
        return self

    # What follows serves the rest of the package.

    @property
    def has_rows(self) -> bool:
        return self._training is not None

    @property
    def training(self) -> TrainingSet:
        if self._training is None:
            raise RowsNotKept(
                "This needs the training rows, which a saved or pickled model does not hold. "
                "Call model.oob_.attach(X, y) with the rows that it was fitted on."
            )
        return self._training

    def check_rows(self, X: Any, y: Any) -> None:
        training, rows = self.training, self.ensemble.read(X)
        if not count_rows(rows) == len(y) == len(training.y):
            raise _other_rows(len(training.y))
        hashes = hash_cases(
            training.table.hash_like(rows), training.target.encode(y, len(y)), training.design
        )
        if not np.array_equal(hashes, training.hashes):
            raise _other_rows(len(training.y))

    def extend(self, ensemble: Ensemble, bits: Array | None = None) -> None:
        """Take a committee that has gained a calibrator, or members and perhaps their juries."""
        if bits is not None:
            self._bits = bits if self._bits is None else np.concatenate([self._bits, bits])
        self.ensemble, self._summary, self._conformal, self._calibrated = ensemble, None, None, None

    @property
    def juries(self) -> OOBMask:
        if self._bits is None or len(self._bits) != len(self.ensemble):
            self._bits = self.training.bags.juries(len(self.ensemble))
        return OOBMask.of(self._bits)

    @property
    def votes(self) -> Votes:
        polled, votes = self._tally
        if votes is None or polled < len(self.ensemble):
            training, ensemble = self.training, self.ensemble
            # A copy, so that neither an interruption nor another thread can count a vote twice.
            votes = copy.deepcopy(votes) or Votes.empty(
                len(training.y), ensemble.target.width, training.centre
            )
            ensemble.collect(range(polled, len(ensemble)), training.table.rows, votes, self.juries)
            self._tally = len(ensemble), votes
        return votes

    @property
    def observed(self) -> Observed:
        """The covered rows, which `judged`, `spreads` and `units` follow too."""
        if not self.covered.any():
            raise ValueError("No row has a jury. Fit more members, or draw smaller bags.")
        return self.training.observed.take(self._covered_rows)

    @property
    def estimates(self) -> Array:
        """Of every row. A calibrated model's are cross-fitted, so that they stay out of sample."""
        estimates, calibrator = self.ensemble.estimates(self.votes, raw=True), self.ensemble.calibrator
        if calibrator is not None:
            if self._calibrated is None:
                self._calibrated = calibrator.cross_fitted(self.observed, estimates[self.covered], self.units)
            estimates[self.covered] = self._calibrated
        return estimates

    @property
    def judged(self) -> Array:
        return self.estimates[self._covered_rows]

    @property
    def _covered_rows(self) -> Any:
        """As an index, which copies nothing if it is all of them."""
        return slice(None) if self.votes.sizes.all() else self.covered

    @property
    def spreads(self) -> Array:
        return self.ensemble.spreads(self.votes)[self.covered]

    @property
    def units(self) -> Array:
        units, covered = self.training.bags.units, self.covered
        return number_units(None if units is None else units[covered], int(covered.sum()))

    @property
    def conformal(self) -> Conformal:
        self.require_one_output("An interval or a set")
        if self._conformal is None:
            self._conformal = Conformal.learn(self.observed, self.judged, self.spreads, self.training.centre)
        return self._conformal

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            training, hashes = self.training, self.training.hashes
            conformal = self.conformal if self.ensemble.target.outputs == 1 and self.covered.any() else None
            self._summary = Summary(
                digest(hashes),
                digest(np.sort(hashes)),
                training.design,
                training.sampling,
                self.held_out,
                self.coverage,
                self.score(),
                conformal,
            )
        return self._summary

    def samples(self) -> list[Array]:
        bags = self.training.bags
        counts = (bags.draw(range(member, member + 1))[0] for member in range(len(self.ensemble)))
        return [np.repeat(np.arange(bags.n_rows), np.maximum(bag, 0)) for bag in counts]

    def require_one_output(self, what: str) -> None:
        if self.ensemble.target.outputs > 1:
            raise ValueError(f"{what} needs a model with one output. Fit a model for each.")

    def _small_jury_bias(self, metric: Metric) -> float:
        """A jury's handicap goes as one over its size, so halving the juries shows how large it is."""
        ensemble, whole = self.ensemble, self.votes
        first, second = (Votes.empty(len(whole.sizes), ensemble.target.width) for _ in range(2))
        for votes, members in (
            (first, range(len(ensemble) // 2)),
            (second, range(len(ensemble) // 2, len(ensemble))),
        ):
            ensemble.collect(members, self.training.table.rows, votes, self.juries)
        rows = np.flatnonzero((first.sizes > 0) & (second.sizes > 0))
        if len(rows) < 2:
            return 0.0
        observed = self.training.observed.take(rows)
        scores = [metric(observed, ensemble.estimates(votes)[rows]) for votes in (whole, first, second)]
        gain = metric.sign * (scores[0] - (scores[1] + scores[2]) / 2)
        return float(np.nan_to_num(max(gain, 0.0)) * (1 - whole.sizes[rows].mean() / len(ensemble)))

    def __reduce__(self) -> tuple[Any, ...]:
        return OutOfBag, (self.ensemble, None, self.summary)

    def __deepcopy__(self, memo: dict[int, Any]) -> "OutOfBag":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), ensemble=copy.deepcopy(self.ensemble, memo))
        return twin

    def _score_line(self) -> str:
        line = f"Out-of-bag {find_metric(None, self.ensemble.target).name} {figure(self.score())}"
        return line + (
            " (95% interval {} to {})".format(*map(figure, self.interval())) if self.has_rows else ""
        )

    def _headline(self) -> list[str]:
        score = self._score_line()
        held_out, coverage = f"Held out: {self.held_out}", f"Coverage: {percent(self.coverage)}"
        if self._training is None:
            return [score, held_out, coverage, "For more, call oob_.attach(X, y) with the training rows."]
        sizes, lines = self.votes.sizes[self.training.bags.present], [score, held_out]
        lines.append(
            f"{coverage} of {len(sizes):,} rows, "
            f"by juries of {sizes.mean():.0f} of {len(self.ensemble):,} members on average"
        )
        if by_class := sorted(self.class_coverage.items(), key=lambda item: item[1]):
            shown = ", ".join(f"{label} {percent(share)}" for label, share in by_class[:6])
            lines.append(
                f"Coverage by class: {shown}"
                + (f", and {len(by_class) - 6} others no lower" if len(by_class) > 6 else "")
            )
        return lines

    def _shown(self) -> dict[str, Any]:
        return {}

    def _columns(self) -> dict[str, Any]:
        target = self.ensemble.target
        columns: dict[str, Any] = {}
        for name, values in (("actual", target.decode(self.training.y)), ("prediction", self.predictions)):
            columns |= (
                {name: values}
                if values.ndim == 1
                else {f"{name}_{k}": part for k, part in enumerate(values.T)}
            )
        if target.classes is not None and target.outputs == 1:
            columns |= {
                f"probability_{label}": part
                for label, part in zip(target.classes[0], self.probabilities.T, strict=True)
            }
        return columns | {"jury_size": self.jury_size}
