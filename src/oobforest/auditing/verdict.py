"""The score, and what it means in plain words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.auditing.comparison import Score
from oobforest.auditing.findings import Audit, Finding
from oobforest.auditing.outcomes import Outcome
from oobforest.display.metric_names import metric_name
from oobforest.display.text import figure
from oobforest.ensemble.oob import OutOfBag
from oobforest.metrics.base import Metric
from oobforest.metrics.lookup import METRICS, find_metric
from oobforest.tasks.base import LABELS, NUMBERS

_FAULTS = {
    "leak": "the target seems to leak into the features",
    "duplicates": "repeated rows flatter it",
    "identifier": "it leans on an identifier",
    "missing": "the target holds a code for a gap",
}
_NO_LEAD = 0.1  # of its lead over the baseline; a model that keeps less is hardly better


@dataclass
class Verdict:
    """
    Attributes:
        name: The metric's in a sentence, with the positive class if it is about one.
        score, low, high: The out-of-bag score and its 95% interval.
        baseline: The score of the best constant guess, which `trivial` describes.
        error, baseline_error: For a target of numbers, the mean absolute error of each.
        meaning: What the model does, as the end of a sentence that starts with "It".
        comparison: Scores to show side by side, if groups, time or a fault change what the score means.
        forward: If the time was given, the score on later rows, which should be shown first.
        headline: All that in a sentence or two.
        in_doubt: Whether the headline is a warning.
        command: What to run next, if the findings call for another fit.
    """

    metric: Metric
    name: str
    score: float
    low: float
    high: float
    baseline: float
    trivial: str
    error: float | None
    baseline_error: float | None
    meaning: str
    comparison: list[Score]
    forward: Score | None
    command: str | None
    headline: str = ""
    in_doubt: bool = False

    @classmethod
    def of(cls, oob: OutOfBag, metric: Any, audit: Audit) -> "Verdict":
        task, found = oob.task, find_metric(metric, oob.task)
        own = Outcome(np.flatnonzero(oob.covered), oob.observed, oob.judged, oob.observed.baseline())
        side, name = own.side("out_of_bag", "", found), metric_name(found.name)
        if found.of_one_class and task.width == 1:
            name += f" for {task.stratum_names[task.scored_channels[0]]!r}"
        trivial = task.describe_guess(own.best_guess(found).estimates[0])
        baseline_error, meaning = None, f"scores {figure(side.score)} by {name}"
        if NUMBERS in task.offers:
            baseline_error = own.trivial.score(METRICS["mae"])
            meaning = f"is off by {figure(side.error)} on average, and {trivial} by {figure(baseline_error)}"
        elif LABELS in task.offers:
            meaning = f"names the right class for {oob.score('accuracy'):.1%} of rows"
        comparison = [side for finding in audit.pressing for side in finding.comparison]
        low, high = oob.interval(found)
        verdict = cls(
            metric=found,
            name=name,
            score=oob.score(found),
            low=low,
            high=high,
            baseline=side.baseline,
            trivial=trivial,
            error=side.error,
            baseline_error=baseline_error,
            meaning=meaning,
            comparison=comparison,
            forward=comparison[0] if comparison and comparison[0].key == "forward" else None,
            command=audit.call,
        )
        verdict.headline = verdict._judge(audit)
        verdict.in_doubt = any(finding.serious for finding in audit) or not verdict.beats_baseline
        return verdict

    @property
    def beats_baseline(self) -> bool:
        return self.low > self.baseline if self.metric.higher_is_better else self.high < self.baseline

    def _judge(self, audit: Audit) -> str:
        faults = dict.fromkeys(_FAULTS[f.kind] for f in audit if f.serious and f.kind in _FAULTS)
        if faults:
            return f"Do not rely on this score yet: {', and '.join(faults)}."
        limits = [self._limit(finding) for finding in audit.pressing]
        if self.forward is not None:
            return " ".join(limits)
        if not self.beats_baseline:
            return (
                f"By {self.name}, the model is no better than {self.trivial}, as far as these rows can show."
            )
        if limits:
            is_mild = not any(finding.serious for finding in audit)
            return " ".join([f"The model beats {self.trivial}.", *limits] if is_mild else limits)
        if any(finding.kind in ("leak", "duplicates") for finding in audit):
            return f"The model beats {self.trivial}, though its score may be a little too good."
        return f"The model beats {self.trivial}, and the audit found no reason to doubt its score."

    def _limit(self, finding: Finding) -> str:
        """What to expect of new groups or later rows, in words that fit the size of the fall."""
        sides = {side.key: side for side in finding.comparison}
        new = sides.get("new_groups") or sides["forward"]
        known = sides.get("by_row") or sides["out_of_bag"]
        sentence = f"For {new.label}, expect {self.name} {figure(new.score)}"
        if finding.serious and self._ahead(known.score, new.score) > 0 and new is not self.forward:
            sentence += f", not {figure(known.score)}"
        elif new is not self.forward:
            sentence += f", a little worse than {figure(known.score)}"
        lead = self._ahead(new.score, new.baseline)
        if lead <= max(_NO_LEAD * self._ahead(known.score, known.baseline), 0):
            sentence += (
                f": {'no' if lead <= 0 else 'hardly'} better than the baseline's {figure(new.baseline)}."
            )
        else:
            sentence += f", against a baseline of {figure(new.baseline)}."
        if "last_value" in sides and self._ahead(sides["last_value"].score, new.score) > 0:
            sentence += (
                f" Repeating the last known value does better, with {figure(sides['last_value'].score)}."
            )
        return sentence

    def _ahead(self, score: float, of: float) -> float:
        return self.metric.sign * (score - of)
