"""The columns that `predict` writes."""

from typing import Any

import numpy as np

from oobforest.cli.options import Questions, read_numbers
from oobforest.cli.writing import ROWS_FOR_USUAL_LEVEL, USUAL_LEVEL
from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.metrics.intervals import check_level
from oobforest.metrics.quantiles import read_quantiles
from oobforest.persistence.saved import read_saved
from oobforest.tasks.base import LABELS, NUMBERS, SURVIVAL


class Answers:
    """A saved model, and what is asked of it. A question that it cannot answer is refused at once."""

    def __init__(self, model_file: str, asked: Questions) -> None:
        with read_saved(model_file) as saved:
            self.fitted, self._asked = saved.fitted, asked
        self.schema: Schema = self.fitted.ensemble.schema
        self.habits: dict[str, Any] = self.fitted.habits or {}
        self._level, self._quantiles, self._times = self._choose_level(), {}, {}
        task = self.fitted.ensemble.task
        if asked.threshold is not None:
            if LABELS not in task.offers:
                raise ValueError(f"--threshold is for two classes, and this is a model for {task.name}.")
            self.fitted = self.fitted.with_threshold(asked.threshold)
        if asked.quantiles is not None:
            self._quantiles = read_numbers(asked.quantiles, "--quantiles", "0.1,0.9")
            read_quantiles(list(self._quantiles.values()))
            self.fitted.distribution()
        if asked.at is not None:
            if SURVIVAL not in task.offers:
                raise ValueError(f"--at needs a model that was fitted with --event, not one for {task.name}.")
            self._times = read_numbers(asked.at, "--at", "365,730")
            if not all(time >= 0 for time in self._times.values()):
                raise ValueError(f"--at takes lengths of time, which are 0 or more, not {asked.at!r}.")

    def _choose_level(self) -> float | None:
        """A regressor gives intervals unasked, if it can."""
        level, offers = self._asked.level, self.fitted.ensemble.task.offers
        conformal = self.fitted.oob and self.fitted.oob.summary.conformal
        if level is not None:
            check_level(level)
            if conformal is None:
                raise ValueError(
                    "--level needs a model for classes or numbers, with out-of-bag rows and one output."
                )
        elif NUMBERS in offers and conformal and conformal.misses.n_rows >= ROWS_FOR_USUAL_LEVEL:
            return USUAL_LEVEL
        return level

    def columns(self, matrix: Array) -> dict[str, Array]:
        fitted, task, level = self.fitted, self.fitted.ensemble.task, self._level
        columns = task.columns(fitted.ensemble.estimate(matrix))
        if level is not None and NUMBERS in task.offers:
            columns["low"], columns["high"] = fitted.intervals(matrix, level).T
        elif level is not None:
            labels = task.classes[0].astype(str)
            columns["set"] = np.array(["|".join(labels[own]) for own in fitted.sets(matrix, level)], object)
        if self._quantiles:
            quantiles = fitted.quantiles(matrix, list(self._quantiles.values()))
            columns |= {
                f"quantile_{name}": own for name, own in zip(self._quantiles, quantiles.T, strict=True)
            }
        if self._times:
            from oobforest.ensemble.survival.curves import survival_at

            chances = survival_at(fitted, matrix, list(self._times.values()))
            columns |= {f"survival_{name}": own for name, own in zip(self._times, chances.T, strict=True)}
        if self._asked.reasons:
            from oobforest.inspection.explaining.forests import explain_rows

            columns |= explain_rows(fitted, matrix).reason_columns(self._asked.reasons)
        return columns
