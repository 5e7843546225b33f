"""Predicted survival beside what happened, in groups of rising risk."""

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.survival.risk_groups import risk_groups
from oobforest.metrics.base import Observed
from oobforest.reporting.charts import CHART_ROOM, Chart, Series
from oobforest.reporting.scales import NUMBER, SHARE, Scale
from oobforest.reporting.wording import Words, counted

_COLOURS = {"low risk": 0, "high risk": 1}  # as for reasons: orange is up
_OTHER_COLOUR = 3


def survival_chart(observed: Observed, estimates: Array, words: Words) -> Chart:
    series = []
    for group in risk_groups(observed, estimates):
        colour, name = _COLOURS.get(group.label, _OTHER_COLOUR), counted(group.n_rows, "row")
        steps = np.repeat(group.step_times, 2)[1:], np.repeat(group.kaplan_meier, 2)[:-1]
        series.append(Series(*steps, "line", colour, f"{group.label} ({name})"))
        series.append(Series(group.times, group.predicted, "dashes dots", colour))
    return Chart(
        "Do the predicted curves come true?",
        words.target,
        "share still without the event",
        Scale.around(np.concatenate([own.x for own in series]), NUMBER, CHART_ROOM),
        Scale.around(np.concatenate([own.y for own in series]), SHARE),
        series,
        "Rows are grouped by their out-of-bag risk. Solid steps are what happened (Kaplan–Meier), and dots "
        f"are what the {words.model} predicted. It is good if the groups lie far apart, each with its dots "
        "on its steps.",
    )
