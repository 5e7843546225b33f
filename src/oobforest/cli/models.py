"""Choosing and fitting the model of `oobforest fit`."""

from typing import Any

from oobforest.cli.options import Settings
from oobforest.cli.positive import about
from oobforest.cli.study import Study
from oobforest.decisions.calibration import calibrate
from oobforest.display.text import figure
from oobforest.estimators.auto import AutoForestClassifier, AutoForestRegressor
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.estimators.forests import RandomForestClassifier, RandomForestRegressor
from oobforest.estimators.survival import RandomSurvivalForest
from oobforest.metrics.lookup import find_metric
from oobforest.selection.search import OOBSearch
from oobforest.tasks.base import PROBABILITIES

# For each task: the plain forest, and the one that tunes itself, if there is one.
_KINDS: dict[str, tuple[Any, Any]] = {
    "classification": (RandomForestClassifier, AutoForestClassifier),
    "regression": (RandomForestRegressor, AutoForestRegressor),
    "survival": (RandomSurvivalForest, None),
}
_GRID = {"max_features": ["sqrt", 0.33, 0.66, 1.0], "min_samples_leaf": [1, 3, 10, 30]}


def fit_model(study: Study, settings: Settings, positive: Any, verbose: bool) -> tuple[Any, Any]:
    """The fitted model, and what `--tune` chose. Notes on both are added to the study."""
    plain, auto = _KINDS[study.task]
    # A mistake should not wait for the fit.
    metric = find_metric(settings.metric, plain._task)
    if settings.calibrate and PROBABILITIES not in plain._task.offers:
        raise ValueError("--calibrate is for classification.")
    if settings.model == "auto" and auto is None:
        raise ValueError(
            f"There is no self-tuning forest for {study.task}. Leave out --model, or use --tune."
        )
    is_auto, tuning = auto is not None and settings.tunes_itself, None
    shared = {"random_state": settings.seed, "verbose": int(verbose)}
    model = auto(**shared) if is_auto else plain(settings.n_trees, **shared)
    if settings.tune:
        model, tuning = _tune(study, model, settings.metric and about(metric, positive))
    else:
        model.fit(study.X, study.target, groups=study.groups, time=study.time)
    if positive is not None:
        model = with_fitted(model, fitted_of(model).about(positive))
    if is_auto:
        study.notes.append(_describe(model.summary_))
    elif settings.calibrate:
        model = calibrate(model)
        study.notes.append(f"{model.calibration_._headline()[0]}.")
    return model, tuning


def _describe(summary: Any) -> str:
    parts = "; ".join(f"{name} ({part['weight']:.2f})" for name, part in summary.parts.items())
    chosen = f"It mixes, with these weights: {parts}" if parts else "Nothing did better than the baseline"
    return f"Model: a forest that tuned itself out of bag (see --model). {chosen}."


def _tune(study: Study, model: Any, metric: Any) -> tuple[Any, dict[str, Any]]:
    search = OOBSearch(model, _GRID, metric=metric)
    search.fit(study.X, study.target, groups=study.groups, time=study.time)
    name, honest = search.results_.metric, search.honest_score_
    chosen = ", ".join(f"{parameter}={value}" for parameter, value in search.best_params_.items())
    study.notes.append(
        f"Tuned to {chosen}. Without the luck of being picked, its {name} is {figure(honest)}."
    )
    return search.best_estimator_, {"params": search.best_params_, "metric": name, "honest_score": honest}
