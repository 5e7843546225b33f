"""`OOBSelector`: the columns that matter, with a stated rate of false discoveries."""

import numbers
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from oobforest.compiled.buffers import Array
from oobforest.data.choosing import categorical_columns
from oobforest.data.frames import as_table, take_columns
from oobforest.data.schema import Schema
from oobforest.display import style
from oobforest.display.results import Result
from oobforest.ensemble.bagged import schema_of
from oobforest.estimators.parameters import choose_seed, is_whole
from oobforest.estimators.unwrapping import require_ensemble
from oobforest.primitives.random import generator
from oobforest.selection.evidence import Evidence
from oobforest.selection.memory import remember_selection
from oobforest.selection.screening import discoveries, screen

_SMALLEST_DRAWN = 1e-12


@dataclass(repr=False, eq=False)
class Selection(Result):
    """Each column's evidence.

    Attributes:
        names: In the order of the columns.
        pvalues: Small where a column matters.
        kept: Whether it is kept.
        fdr: The rate of false discoveries that was asked for.
    """

    names: list[str]
    pvalues: Array
    kept: Array
    fdr: float

    def _headline(self) -> list[str]:
        return [f"Kept {self.kept.sum():,} of {len(self.kept):,} columns, with fdr={self.fdr:g}"]

    def _columns(self) -> dict[str, Any]:
        return {"feature": self.names, "pvalue": self.pvalues, "kept": self.kept}

    def _shown(self) -> dict[str, Any]:
        order = np.argsort(self.pvalues, stable=True)
        return {name: np.take(cells, order) for name, cells in self._columns().items()}

    def plot(self, ax: Any = None, *, top: int = 25) -> Any:
        """Draw the `top` smallest p-values, and return the axes."""
        shown = np.argsort(self.pvalues, stable=True)[:top]
        label = f"p-value (those under {_SMALLEST_DRAWN:g} are drawn there)"
        ax = style.axes(ax, 1.4 + 0.24 * len(shown), xlabel=label, title=self._headline()[0])
        for kept, colour, name in ((True, style.BLUE, "kept"), (False, style.GREY, "dropped")):
            places = np.flatnonzero(self.kept[shown] == kept)
            ax.scatter(
                np.maximum(self.pvalues[shown][places], _SMALLEST_DRAWN), places, color=colour, label=name
            )
        ax.set_xscale("log")
        ax.set_xlim(3, _SMALLEST_DRAWN / 3)
        ax.set_yticks(range(len(shown)), [style.literal(self.names[place]) for place in shown])
        ax.set_ylim(len(shown) - 0.4, -0.6)
        ax.legend(frameon=False, loc="lower right")
        return ax


@dataclass(eq=False, repr=False)
class OOBSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Keep the columns that matter out of bag. Text, dates and gaps pass through as they are.

    The out-of-bag score of a forest on the kept columns has seen the selection, and is too good.

    Args:
        estimator: A forest or a bagging model, fitted a few times. Its `random_state` seeds the tests.
        fdr: The share of the kept columns that may be useless, on average.

    Attributes:
        pvalues_: For each column, the p-value of its being useless.
        support_: Whether each is kept.
        results_: Both, by name, to print and plot.
    """

    estimator: Any
    _: KW_ONLY
    fdr: float = 0.05

    __metadata_request__fit: ClassVar = {"groups": True, "time": True}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None) -> Self:
        """Test every column. The arguments are those of the estimator's own `fit`."""
        estimator = require_ensemble(self.estimator, "OOBSelector")
        if not (isinstance(self.fdr, numbers.Real) and 0 < self.fdr < 1):
            raise ValueError(f"fdr must lie between 0 and 1, such as 0.05, not {self.fdr!r}.")
        table, random = as_table(X), generator(choose_seed(estimator.random_state))
        schema = schema_of(table)
        if table.shape[0] == 1:
            raise ValueError("X has 1 sample, and selection compares rows. Give more.")

        def evidence_in(columns: Array) -> Evidence:
            model = _model_for(estimator, schema, columns).set_params(
                random_state=int(random.integers(2**31))
            )
            own = table if len(columns) == schema.n_columns else take_columns(table, columns)
            return Evidence(model.fit(own, y, sample_weight, groups=groups, time=time).oob_, random)

        self.pvalues_ = screen(evidence_in, schema.n_columns, self.fdr)
        self.support_: Array = discoveries(self.pvalues_, self.fdr)
        self.results_ = Selection(schema.names, self.pvalues_, self.support_, self.fdr)
        self._schema: Schema = schema
        self.n_features_in_ = schema.n_columns
        vars(self).pop("feature_names_in_", None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, object)
        if self.support_.any():
            remember_selection(take_columns(table, np.flatnonzero(self.support_)), schema.n_columns)
        return self

    def transform(self, X: Any) -> Any:
        """The kept columns, in a table of the same kind."""
        kept = self.get_support(indices=True)
        if len(kept) == 0:
            warnings.warn(
                "No features were selected: no column shows enough evidence. Raise fdr, or give more rows.",
                stacklevel=3,
            )
        return take_columns(self._schema.align(X, type(self).__name__), kept)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags, tags.target_tags.required = get_tags(self.estimator).input_tags, True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _model_for(estimator: Any, schema: Schema, columns: Array) -> Any:
    """An unfitted model whose parameters suit some of the columns."""
    model = estimator._for_refits()
    own = model.get_params(deep=False)
    changes: dict[str, Any] = {}
    if chosen := categorical_columns(own.get("categorical_features"), schema.labels, schema.n_columns):
        changes["categorical_features"] = np.isin(columns, list(chosen))
    if own.get("monotonic_cst") is not None:
        changes["monotonic_cst"] = None
    if is_whole(own.get("max_features")):
        changes["max_features"] = min(own["max_features"], len(columns))
    return model.set_params(**changes)
