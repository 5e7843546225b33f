"""The columns that `predict` writes."""

from typing import Any

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.display.text import plain
from oobforest.metrics.intervals import check_level
from oobforest.persistence.saved import read_saved

_USUAL_LEVEL, _ROWS_FOR_USUAL_LEVEL = 0.9, 9


class Answers:
    """A saved model, and what is asked of it."""

    def __init__(self, model_file: str, level: float | None) -> None:
        if level is not None:
            check_level(level)
        with read_saved(model_file) as saved:
            self.fitted = saved.fitted
        self.schema: Schema = self.fitted.ensemble.schema
        self.habits: dict[str, Any] = self.fitted.habits or {}
        self._level = level
        self._conformal: Any = self.fitted.oob and self.fitted.oob.summary.conformal
        if level is not None and self._conformal is None:
            raise ValueError("--level needs a model with out-of-bag rows and one output.")

    def columns(self, matrix: Array) -> dict[str, Any]:
        forest, conformal = self.fitted.ensemble, self._conformal
        estimates = forest.estimate(matrix)
        columns = {
            plain(name): cells if cells.dtype.kind == "f" else cells.tolist()
            for name, cells in forest.task.columns(estimates).items()
        }
        if hasattr(conformal, "intervals") and (
            self._level or conformal.misses.n_rows >= _ROWS_FOR_USUAL_LEVEL
        ):
            columns["low"], columns["high"] = self.fitted.intervals(matrix, self._level or _USUAL_LEVEL).T
        elif self._level is not None:
            labels = forest.task.classes[0].astype(str)
            columns["set"] = ["|".join(labels[chosen]) for chosen in conformal.sets(estimates, self._level)]
        return columns
