"""Predicting the time to an event, from right-censored rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.primitives.random import Random
from oobforest.runtime.scratch import scratch
from oobforest.tasks.base import SURVIVAL, Task, weighted_mean
from oobforest.tasks.kaplan_meier import LifeTable, curve_at, sums_after
from oobforest.tasks.log_rank import PERIODS, LogRank, score_rows, summarize_leaf
from oobforest.tasks.response import SQUARED, Response
from oobforest.tasks.survival_target import EVENT, TIME, read_survival

HORIZONS = 12  # times in the coarse curve, on which the Brier score is integrated
_LEAST_FOLLOWED = 0.05  # the Brier score divides by the share still uncensored, so it stops here
_RISK_SCALE = 2.0**-20  # keeps the risk out of the squared distance between votes, which is a Brier score


@dataclass(frozen=True, eq=False)
class Survival(Task):
    """y is (event, time). An estimate is a risk, and then the chance of an event by each of `horizons`.

    The risk is that chance averaged over the times of all training events. Whole curves are kept apart from
    the votes, so that nothing here grows as rows times distinct times.
    """

    n_rows: int  # of any weight above 0
    times: Array  # the distinct training times
    events: Array  # at each, its share of the events' weight
    uncensored: Array  # and the chance of being followed beyond it
    even_bags: bool = False  # whether bags are spread evenly over time; older model files lack this

    name = "survival"
    offers = frozenset({SURVIVAL})
    criteria: ClassVar = {"logrank": SQUARED}
    default_metric = "concordance"
    smooth_loss = "integrated_brier"

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Self, Array]:
        values = read_survival(y, n_rows)
        return cls._of(values, np.ones(n_rows), "every row is censored"), values

    def weighted(self, y: Array, weights: Array | None) -> Self:
        if weights is None:
            return self
        return self._of(y, weights / weights.max(), "every row with an event has a sample_weight of 0")

    @classmethod
    def _of(cls, y: Array, weights: Array, why_none: str) -> Self:
        table = LifeTable.of(y, weights)
        if not table.events.any():
            raise ValueError(
                f"y has no events: {why_none}, so there is nothing to learn from. "
                "The event column must be True or 1 where the event was seen."
            )
        shares = table.events / table.events.sum()
        return cls(1, int(np.count_nonzero(weights)), table.times, shares, table.uncensored, even_bags=True)

    def encode(self, y: Any, n_rows: int) -> Array:
        return read_survival(y, n_rows)

    def decode(self, y: Array) -> Array:
        records = np.empty(len(y), [("event", bool), ("time", float)])
        records["event"], records["time"] = y[:, EVENT], y[:, TIME]
        return records

    def matches(self, other: Task) -> bool:
        return isinstance(other, Survival) and np.array_equal(self.horizons, other.horizons)

    # Time.

    def _event_quantiles(self, shares: Array) -> Array:
        """Distinct positions in `times`. The slack makes a weight act just as repeats do."""
        return np.unique(np.searchsorted(np.cumsum(self.events), np.maximum(shares - 1e-9, 5e-324)))

    @cached_property
    def horizons(self) -> Array:
        """Quantiles of the event times, as far as enough rows were followed."""
        followed = self.events[self.uncensored >= _LEAST_FOLLOWED].sum()
        return self.times[self._event_quantiles((np.arange(HORIZONS) + 0.5) / HORIZONS * followed)]

    @cached_property
    def horizon_weights(self) -> Array:
        """Of the trapezoid rule, adding up to 1."""
        if len(self.horizons) == 1:
            return np.ones(1)
        gaps = np.diff(self.horizons) / np.ptp(self.horizons)
        return (np.append(gaps, 0) + np.append(0, gaps)) / 2

    @cached_property
    def _scales(self) -> Array:
        return np.append(_RISK_SCALE, np.maximum(np.sqrt(self.horizon_weights), _RISK_SCALE))

    @cached_property
    def _risks(self) -> Array:
        """The risk of a row whose event is sure to come at each of `times`, and then after them all."""
        return np.append(self.events + sums_after(self.events), 0.0)

    def inverse_followed(self, times: Array, just_before: bool = False) -> Array:
        """The weight that makes up for the rows censored by these times."""
        followed = curve_at(self.times, self.uncensored, times, just_before)
        return 1 / np.maximum(followed, _LEAST_FOLLOWED)

    # Bags and growing.

    def strata(self, y: Array) -> Array:
        return y[:, EVENT].astype(np.int32)

    @property
    def stratum_names(self) -> list[Any]:
        return ["censored", "event"]

    def bag_order(self, y: Array) -> Array | None:
        """Else the bags that lack an early event have later times, and their trees give it too low a risk."""
        return y[:, TIME] if self.even_bags else None

    def series(self, y: Array) -> Array:
        return self._ideal_risks(y, self._event_weights(y))[:, None]

    def response(self, y: Array) -> Response:
        is_event_time, censored = self.events > 0, y[:, EVENT] == 0
        event_times = self.times[is_event_time]
        places = np.searchsorted(event_times, y[:, TIME], side="right")
        if len(event_times) < PERIODS:
            periods = places
        else:
            starts = self.times[self._event_quantiles(np.arange(PERIODS - 1) / (PERIODS - 1))]
            periods = np.append(0, np.searchsorted(starts, event_times, side="right"))[places]
        last_places = np.searchsorted(event_times, self.horizons, side="right")
        slots = (1 + np.searchsorted(last_places, np.arange(len(event_times) + 1))) % self.width
        state = LogRank(
            period_codes=(2 * periods + censored).astype(np.uint8),
            time_codes=(2 * places + censored).astype(np.int32),
            risks=np.append(1.0, self._risks[:-1][is_event_time]),
            slots=slots.astype(np.int32),
            scales=self._scales,
            n_rows=self.n_rows,
            random=Random(),
            weights=np.zeros(2 * PERIODS),
            scores=np.zeros(2 * PERIODS),
            keys=scratch(len(y), dtype=np.int64),
            order=scratch(len(y), dtype=np.int32),
            hazards=scratch(len(y)),
        )
        scores = Response.of_numbers(np.zeros((len(y), 1)))
        return scores.with_callbacks(state, self.width, score_rows, summarize_leaf)

    def ideal_response(self, y: Array) -> Response:
        return Response.of_numbers(self.ideal(y) * self._scales)

    # Estimates.

    @cached_property
    def starts(self) -> Array:
        return np.array([0, 1 + len(self.horizons)])

    def estimates(self, means: Array) -> Array:
        return means / self._scales

    @property
    def explained(self) -> slice:
        return slice(0, 1)

    def predictions(self, estimates: Array) -> Array:
        return estimates[:, 0].copy()

    def columns(self, estimates: Array) -> dict[str, Array]:
        return {"risk": self.predictions(estimates)}

    def target_columns(self, y: Array) -> dict[str, Array]:
        return {"event": y[:, EVENT] > 0, "time": y[:, TIME]}

    # Scoring.

    def _event_weights(self, y: Array) -> Array:
        return y[:, EVENT] * self.inverse_followed(y[:, TIME], just_before=True)

    def _ideal_risks(self, y: Array, event_weights: Array) -> Array:
        return event_weights * self._risks[np.searchsorted(self.times, y[:, TIME])]

    def ideal(self, y: Array) -> Array:
        """Right on average: each event also stands for the like rows that were censored before it."""
        weights = self._event_weights(y)
        curves = weights[:, None] * (y[:, [TIME]] <= self.horizons)
        return np.column_stack([self._ideal_risks(y, weights), curves])

    def centre(self, y: Array) -> float:
        return 0.0

    def baseline(self, y: Array, weights: Array) -> Array:
        table = LifeTable.of(y, weights)
        risk = weighted_mean(1 - curve_at(table.times, table.survival, self.times), self.events)
        return np.append(risk, 1 - curve_at(table.times, table.survival, self.horizons))

    def describe_guess(self, estimate: Array) -> str:
        return "one Kaplan–Meier curve for every row"
