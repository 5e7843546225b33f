"""The columns that `predict` writes."""

from typing import Any

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.display.text import plain
from oobforest.metrics.intervals import check_level
from oobforest.persistence.saved import Saved, read_saved

_USUAL_LEVEL = 0.9


class Answers:
    """A saved model, and what is asked of it."""

    def __init__(self, model_file: str, level: float | None) -> None:
        if level is not None:
            check_level(level)
        with read_saved(model_file) as saved:
            saved.forest.n_jobs = saved.parameters.get("n_jobs")
        self._saved, self._level = saved, level
        self.schema: Schema = saved.forest.schema
        self.habits: dict[str, Any] = saved.notes or {}

    def columns(self, matrix: Array) -> dict[str, Any]:
        return _answers(self._saved, matrix, self._level)


def _answers(saved: Saved, matrix: Array, level: float | None) -> dict[str, Any]:
    forest, target = saved.forest, saved.forest.target
    conformal = None if saved.summary is None else saved.summary.conformal
    if level is not None and conformal is None:
        raise ValueError("--level needs a model with out-of-bag rows and one output.")
    if target.classes is None and conformal is not None and (level is not None or conformal.n_rows >= 9):
        predictions, bounds = conformal.intervals(
            forest, matrix, level or _USUAL_LEVEL, saved.parameters["criterion"]
        )
        return {"prediction": predictions, "low": bounds[:, 0], "high": bounds[:, 1]}
    estimates = forest.estimates(forest.poll(matrix))
    predictions = target.predictions(estimates)
    if target.outputs > 1:
        return {f"prediction_{output}": column.tolist() for output, column in enumerate(predictions.T)}
    answers: dict[str, Any] = {"prediction": predictions.tolist()}
    if target.classes is not None:
        labels = target.classes[0].astype(str)
        answers |= {
            f"probability_{plain(label)}": chances for label, chances in zip(labels, estimates.T, strict=True)
        }
        if level is not None and conformal is not None:
            answers["set"] = ["|".join(labels[chosen]) for chosen in conformal.sets(estimates, level)]
    return answers
