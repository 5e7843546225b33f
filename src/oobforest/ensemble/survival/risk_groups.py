"""Out-of-bag survival curves beside what happened, in groups of rising risk."""

from typing import Any, NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.style import BLUE, GREY, ORANGE, axes
from oobforest.metrics.base import Observed
from oobforest.tasks.kaplan_meier import LifeTable

_LABELS = {1: ["all rows"], 2: ["low risk", "high risk"], 3: ["low risk", "medium risk", "high risk"]}
_COLOURS = {"low risk": BLUE, "high risk": ORANGE}
_MOST_STEPS = 300  # of a drawn curve


class RiskGroup(NamedTuple):
    label: str
    n_rows: int
    times: Array
    predicted: Array  # the mean survival at `times`
    step_times: Array  # from 0
    kaplan_meier: Array  # from each of `step_times` to the next


def risk_groups(observed: Observed, estimates: Array) -> list[RiskGroup]:
    """Thirds of the rows by risk, or fewer groups where risks are tied."""
    risks, groups = estimates[:, 0], []
    thirds = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
    present = np.unique(thirds)
    for label, third in zip(_LABELS[len(present)], present, strict=True):
        rows = np.flatnonzero(thirds == third)
        own = observed.take(rows)
        table = LifeTable.of(own.y, own.weights)
        shown = np.unique(np.linspace(0, len(table.times) - 1, _MOST_STEPS).round().astype(int))
        steps = np.append(0, table.times[shown]), np.append(1, table.survival[shown])
        groups.append(
            RiskGroup(label, len(rows), own.task.horizons, 1 - own.mean(estimates[rows, 1:]), *steps)
        )
    return groups


def draw_risk_groups(observed: Observed, estimates: Array, ax: Any) -> Any:
    ax = axes(ax, xlabel="time", ylabel="share without the event", title="Survival by out-of-bag risk")
    for group in risk_groups(observed, estimates):
        colour, label = _COLOURS.get(group.label, GREY), f"{group.label} ({group.n_rows:,} rows)"
        ax.step(group.step_times, group.kaplan_meier, where="post", color=colour, label=label)
        ax.plot(group.times, group.predicted, "o--", color=colour, markersize=4, linewidth=1)
    ax.plot([], [], color="black", label="Kaplan–Meier")
    ax.plot([], [], "o--", color="black", markersize=4, linewidth=1, label="predicted")
    ax.set(xlim=(0, None), ylim=(max(ax.get_ylim()[0], -0.02), 1.02))
    ax.legend(frameon=False, fontsize="small")
    return ax
