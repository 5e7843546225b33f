"""`OOBSearch`: tuning with one fit for each candidate, and less for the hopeless."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from oobforest.compiled.buffers import Array
from oobforest.display import style
from oobforest.display.results import Result
from oobforest.display.text import figure
from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.fitting import finish_fit, planned_sizes, runner_on, start_fit
from oobforest.estimators.parameters import choose_seed
from oobforest.estimators.unwrapping import Parts, out_of_bag_parts, take_apart
from oobforest.metrics.lookup import find_metric, smooth_loss
from oobforest.metrics.quantiles import as_pinball
from oobforest.runtime.progress import progress
from oobforest.selection.race import Candidate, honest_score, race
from oobforest.selection.shared_tables import SharedTables

_DRAWS = 20  # from distributions, unless n_iter says otherwise


@dataclass(repr=False, eq=False)
class SearchResults(Result):
    """The candidates of a search, the winner first.

    Attributes:
        metric: The metric's name.
        params: Each candidate's parameters.
        scores: Its out-of-bag score when it finished or was dropped.
        n_estimators: How many members it had then.
        finished: Whether it ran the whole race.
    """

    metric: str
    params: list[dict[str, Any]]
    scores: Array
    n_estimators: Array
    finished: Array

    def __len__(self) -> int:
        return len(self.params)

    def _headline(self) -> list[str]:
        return [
            f"{len(self)} candidates by out-of-bag {self.metric}, of which {self.finished.sum()} finished"
        ]

    def _columns(self) -> dict[str, Any]:
        names = sorted({name for params in self.params for name in params})
        columns = {name: np.fromiter((params.get(name) for params in self.params), object) for name in names}
        return columns | {"score": self.scores, "members": self.n_estimators, "finished": self.finished}

    def plot(self, ax: Any = None) -> Any:
        """Draw each candidate's score, and return the axes."""
        n = min(len(self), self._most_rows)
        ax = style.axes(ax, 1.4 + 0.25 * n, 7.5, xlabel=f"out-of-bag {self.metric}", title="Candidates")
        for finished, colour, label in ((True, style.BLUE, "finished"), (False, style.GREY, "dropped early")):
            rows = np.flatnonzero(self.finished[:n] == finished)
            ax.scatter(self.scores[rows], rows, color=colour, label=label)
        names = [
            ", ".join(f"{name}={figure(value)}" for name, value in params.items())
            for params in self.params[:n]
        ]
        ax.set_yticks(range(n), [style.literal(name, 60) for name in names], fontsize=8)
        ax.invert_yaxis()
        ax.legend(frameon=False)
        return ax


def _winner_has(name: str) -> Any:
    return available_if(lambda search: hasattr(take_apart(search.estimator).model, name))


@dataclass(eq=False, repr=False)
class OOBSearch(MetaEstimatorMixin, BaseEstimator):
    """Tune a forest or a bagging model by its out-of-bag score. All candidates get the same bags.

    Args:
        estimator: The model to tune, or a Pipeline that ends in one and whose steps do not learn from y.
        param_grid: A dict from parameter names to lists or SciPy distributions, or a list of such dicts.
        metric: A name or a scorer. By default, the Brier score or the mean squared error.
        n_iter: How many candidates to draw. By default the whole grid, or 20 from distributions.
        random_state: For drawing candidates, and for the bags if the estimator has none of its own.
        verbose: Above 0, shows a progress bar.

    Attributes:
        best_params_: The winner's parameters.
        best_estimator_: The winner, fitted.
        best_score_: Its out-of-bag score, which is flattered by its having been picked.
        honest_score_: What to expect of the winner of such a search on new data.
        results_: Every candidate.
    """

    estimator: Any
    param_grid: Any
    _: KW_ONLY
    metric: Any = None
    n_iter: int | None = None
    random_state: Any = None
    verbose: int = 0

    __metadata_request__fit: ClassVar = {"groups": True, "time": True}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        client: Any = None,
    ) -> Self:
        """Race the candidates. The arguments are those of the estimator's own `fit`."""
        plain = out_of_bag_parts(self.estimator, "OOBSearch").model
        seed = choose_seed(self.random_state if plain.random_state is None else plain.random_state)
        tables, candidates = SharedTables(X, y, sample_weight, groups, time), []
        for params in self._settings(seed):
            whole = clone(self.estimator).set_params(**clone(params, safe=False))
            parts, data = tables.prepare(out_of_bag_parts(whole, "OOBSearch"), params)
            model = parts.model
            is_seeded = parts.prefix + "random_state" in params
            fit = start_fit(model, data, choose_seed(model.random_state) if is_seeded else seed)
            if fit.why_no_oob:
                raise ValueError(f"OOBSearch needs out-of-bag rows, but with {params} {fit.why_no_oob}.")
            candidates.append(Candidate(params, parts, fit, planned_sizes(model, fit)[0]))
        task = fit.training.task
        wanted = smooth_loss(task) if self.metric is None else self.metric
        metric = as_pinball(wanted) or find_metric(wanted, task)
        with progress(
            "Tuning", sum(c.final_size for c in candidates), self.verbose > 0 or plain.verbose > 0
        ) as advance:
            ranked = race(candidates, metric, runner_on(client, advance))
        best = ranked[0]
        score, honest = best.score, honest_score([c for c in ranked if c.finished], metric, seed)
        winner = finish_fit(best.parts.model, best.fit, client)
        self.best_params_, self.best_estimator_ = best.params, best.parts.around(winner)
        self.best_score_ = winner.oob_.score(metric)
        self.honest_score_ = honest + self.best_score_ - score  # "auto" may have added members since
        figures = zip(*((c.score, c.size, c.finished) for c in ranked), strict=True)
        self.results_ = SearchResults(metric.name, [c.params for c in ranked], *map(np.array, figures))
        return self

    def _settings(self, seed: int) -> list[dict[str, Any]]:
        grids = [self.param_grid] if isinstance(self.param_grid, dict) else self.param_grid
        drawn = any(hasattr(values, "rvs") for grid in grids for values in grid.values())
        if self.n_iter is None and not drawn:
            settings = list(ParameterGrid(grids))
        else:
            state = seed % 2**32 if self.random_state is None else self.random_state
            settings = list(
                ParameterSampler(grids, _DRAWS if self.n_iter is None else self.n_iter, random_state=state)
            )
        if not settings:
            raise ValueError("There is no candidate: param_grid is empty, or n_iter is 0.")
        return settings

    @property
    def _winner(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    @property
    def _parts(self) -> Parts:
        return take_apart(self._winner)

    @property
    def oob_(self) -> OutOfBag:
        return self._parts.model.oob_

    @property
    def classes_(self) -> Array:
        return self._winner.classes_

    @property
    def n_features_in_(self) -> int:
        return self._winner.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self._winner.feature_names_in_

    def predict(self, X: Any) -> Array:
        return self._winner.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The winner's accuracy or R²."""
        return self._winner.score(X, y, sample_weight)

    @_winner_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        return self._winner.predict_proba(X)

    @_winner_has("predict_set")
    def predict_set(self, X: Any, level: float = 0.9, per_class: bool = False) -> Array:
        return self._ask("predict_set", X, level, per_class=per_class)

    @_winner_has("predict_interval")
    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        return self._ask("predict_interval", X, level)

    @_winner_has("predict_quantiles")
    def predict_quantiles(self, X: Any, quantiles: Any) -> Array:
        return self._ask("predict_quantiles", X, quantiles)

    def _ask(self, method: str, X: Any, *args: Any, **kwargs: Any) -> Any:
        """A Pipeline passes on scikit-learn's own methods alone."""
        return getattr(self._parts.model, method)(self._parts.transform(X), *args, **kwargs)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)
