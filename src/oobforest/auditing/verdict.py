"""The score, and what it means in plain words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.auditing.findings import Audit
from oobforest.display.text import figure
from oobforest.ensemble.oob import OutOfBag
from oobforest.metrics.base import Metric
from oobforest.metrics.lookup import find_metric
from oobforest.tasks.base import LABELS

_FAULTS = {
    "leak": "the target seems to leak into the features",
    "duplicates": "repeated rows flatter it",
    "identifier": "it leans on an identifier",
}
_LIMITS = {"groups": "new groups", "time": "later rows"}


@dataclass
class Verdict:
    metric: Metric
    name: str
    score: float
    low: float
    high: float
    baseline: float
    trivial: str  # the model that gives the baseline
    meaning: str

    @classmethod
    def of(cls, oob: OutOfBag, metric: Any) -> "Verdict":
        found, observed = find_metric(metric, oob.ensemble.task), oob.observed
        task, name, guesses = observed.task, found.name, [observed.baseline()]
        if LABELS in task.offers:  # by some metrics, the best class to guess is not the commonest
            commonest = np.argsort(-guesses[0][0], stable=True)[:10]
            guesses += [
                np.broadcast_to(1.0 * (np.arange(task.channels) == c), guesses[0].shape) for c in commonest
            ]
        best = max(guesses, key=lambda guess: np.nan_to_num(found.sign * found(observed, guess), nan=-np.inf))
        if LABELS not in task.offers:
            trivial, meaning = "always saying the mean", f"is off by {figure(oob.score('mae'))} on average"
        else:
            trivial = f"always saying {task.predictions(best[:1]).tolist()[0]!r}"
            meaning = f"names the right class for {oob.score('accuracy'):.1%} of rows"
            name += f" for {task.classes[0].tolist()[-1]!r}" * (found.of_one_class and task.width == 1)
        return cls(
            found,
            name,
            oob.score(found),
            *oob.interval(found),
            round(found(observed, best), 12) + 0.0,
            trivial,
            meaning,
        )

    @property
    def beats_baseline(self) -> bool:
        return self.low > self.baseline if self.metric.higher_is_better else self.high < self.baseline

    def headline(self, audit: Audit) -> str:
        kinds = dict.fromkeys(finding.kind for finding in audit if finding.serious)
        if faults := [_FAULTS[kind] for kind in kinds if kind in _FAULTS]:
            return f"Do not rely on this score yet: {', and '.join(faults)}."
        if not self.beats_baseline:
            return (
                f"By {self.name}, the model is no better than {self.trivial}, as far as these rows can show."
            )
        if kinds:
            return f"Expect less than this score for {' and for '.join(_LIMITS[kind] for kind in kinds)}."
        return f"The model beats {self.trivial}, and the audit found no reason to doubt its score."
