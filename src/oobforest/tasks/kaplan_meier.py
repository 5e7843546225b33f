"""Kaplan–Meier curves of whole tables. Among equal times, events come before censoring."""

from typing import NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.tasks.survival_target import EVENT, TIME


class LifeTable(NamedTuple):
    """At each distinct time, the weight of the events, of the censored rows, and of all rows after it."""

    times: Array
    events: Array
    censored: Array
    later: Array

    @classmethod
    def of(cls, y: Array, weights: Array) -> "LifeTable":
        y, weights = y[weights > 0], weights[weights > 0]
        times, places = np.unique(y[:, TIME], return_inverse=True)
        events = np.bincount(places, weights * y[:, EVENT])
        censored = np.bincount(places, weights * (1 - y[:, EVENT]))
        return cls(times, events, censored, sums_after(events + censored))

    @property
    def survival(self) -> Array:
        return np.cumprod(1 - self.events / (self.events + self.censored + self.later))

    @property
    def uncensored(self) -> Array:
        """The chance of being followed beyond each time."""
        at_risk = self.censored + self.later
        return np.cumprod(1 - self.censored / np.where(at_risk > 0, at_risk, 1))


def sums_after(values: Array) -> Array:
    return np.append(np.cumsum(values[:0:-1])[::-1], 0.0)


def curve_at(times: Array, curve: Array, wanted: Array, just_before: bool = False) -> Array:
    """The values of a curve that starts at 1 and steps at `times`."""
    steps = np.searchsorted(times, wanted, side="left" if just_before else "right")
    return np.where(steps > 0, curve[steps - 1], 1.0)
