"""The score, and what it means in plain words."""

from dataclasses import dataclass
from typing import Any

from oobforest.checks.findings import Audit
from oobforest.oob.metrics import Metric, find_metric
from oobforest.oob.outofbag import OutOfBag
from oobforest.oob.results import figure

_FAULTS = {
    "leak": "the target seems to leak into the features",
    "duplicates": "repeated rows flatter it",
    "identifier": "it leans on an identifier",
}
_LIMITS = {"groups": "new groups", "time": "later rows"}


@dataclass
class Verdict:
    metric: Metric
    score: float
    low: float
    high: float
    baseline: float
    trivial: str  # the model that gives the baseline
    meaning: str

    @classmethod
    def of(cls, oob: OutOfBag, metric: Any) -> "Verdict":
        found, truth = find_metric(metric, oob.committee.target), oob.truth
        if truth.target.classes is None:
            trivial, meaning = "always saying the mean", f"is off by {figure(oob.score('mae'))} on average"
        else:
            trivial = f"always saying {truth.target.predictions(truth.baseline()[:1]).tolist()[0]!r}"
            meaning = f"names the right class for {oob.score('accuracy'):.1%} of rows"
        baseline = round(found(truth, truth.baseline()), 12) + 0.0
        return cls(found, oob.score(found), *oob.interval(found), baseline, trivial, meaning)

    @property
    def beats_baseline(self) -> bool:
        return self.low > self.baseline if self.metric.higher_is_better else self.high < self.baseline

    def headline(self, audit: Audit) -> str:
        kinds = dict.fromkeys(finding.kind for finding in audit if finding.serious)
        if faults := [_FAULTS[kind] for kind in kinds if kind in _FAULTS]:
            return f"Do not rely on this score yet: {', and '.join(faults)}."
        if kinds:
            return (
                f"This score is for rows mixed in among these. Expect less for "
                f"{' and for '.join(map(_LIMITS.__getitem__, kinds))}."
            )
        if not self.beats_baseline:
            return f"By {self.metric.name}, the model is not clearly better than {self.trivial}."
        return f"The model beats {self.trivial}, and the audit found no reason to doubt its score."
