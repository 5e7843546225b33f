"""Random forests and extra trees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.ensembles import BaseEnsemble, EnsembleClassifier, EnsembleRegressor
from oobforest.estimators.parameters import tree_options
from oobforest.estimators.tree_model import TreeModel
from oobforest.estimators.trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from oobforest.runtime.threads import count_threads
from oobforest.sampling.design import Design
from oobforest.tasks.base import Task
from oobforest.trees.growing.parallel import join


@dataclass(eq=False, repr=False, kw_only=True)
class ForestModel(BaseEnsemble, TreeModel):
    importance_type: str = "debiased"

    splitter: ClassVar[str] = "best"

    @property
    def estimator_(self) -> DecisionTree:
        """An unfitted tree with this forest's parameters."""
        kind = DecisionTreeClassifier if self._classifies else DecisionTreeRegressor
        shared = {
            name: getattr(self, name) for name in TreeModel._get_param_names() if name != "random_state"
        }
        return self._fitted and kind(splitter=self.splitter, **shared)

    @property
    def estimators_(self) -> list[DecisionTree]:
        """The trees, which share the forest's memory."""
        forest = self._fitted
        if not forest.views:
            template, trees = self.estimator_, []
            for number in range(len(forest)):
                trees.append(type(template)(**vars(template)))
                trees[-1]._take(forest.member(number))
            forest.views = trees
        return list(forest.views)

    @estimators_.setter
    def estimators_(self, trees: list[DecisionTree]) -> None:
        forest = self._fitted
        alike = (
            tree._fitted.schema == forest.schema and tree._fitted.target.matches(forest.target)
            for tree in trees
        )
        if not trees or not all(alike):
            raise ValueError(
                "estimators_ takes one or more trees with this forest's columns, levels and classes."
            )
        chosen = Forest(
            forest.schema,
            forest.target,
            self.n_jobs,
            join((tree._fitted.trees for tree in trees), len(trees)),
        )
        self._settle(
            chosen, None, "its estimators_ were replaced. Fit afresh", self._seed, self._n_rows, None
        )

    def __len__(self) -> int:
        return len(self._fitted)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __bool__(self) -> bool:
        return True

    @property
    def feature_importances_(self) -> Array:
        """Shares of the debiased drop in impurity or, with no out-of-bag rows, of the plain one."""
        if self._fitted and (self.importance_type == "impurity" or self._oob is None):
            return self._impurity_importances()
        credit = self._debiased_credit()
        # Columns that earn nothing keep their order, so that selectors can still rank them.
        places = np.unique(credit, return_inverse=True)[1] + 1
        credit = np.where(
            credit > 0,
            credit,
            places / len(credit) * 1e-9 * credit.min(initial=np.abs(credit).max() or 1, where=credit > 0),
        )
        return credit / credit.sum()

    def apply(self, X: Any) -> Array:
        """Rows by trees: the node in which each row ends."""
        return self._leaves(X).T

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """A sparse matrix of rows by the nodes of all trees, and where each tree's nodes start in it."""
        paths = [
            tree.paths_to(leaves)
            for leaves, tree in zip(self._leaves(X), self._fitted.structures(), strict=True)
        ]
        return sparse.hstack(paths, format="csr"), self._ensemble.trees.roots.copy()

    def __getstate__(self) -> dict[str, Any]:
        self._prepare_to_save()
        return super().__getstate__()

    def _prepare_to_save(self) -> None:
        if (
            self.__sklearn_is_fitted__()
            and self._oob is not None
            and self._oob.has_rows
            and self.importance_type == "debiased"
        ):
            self._debiased_credit()

    def _debiased_credit(self) -> Array:
        forest, oob = self._fitted, self.oob_
        if forest.debiased is None:
            training = oob.training
            weights = np.ones(len(training.y)) if training.design.weights is None else training.design.weights
            forest.debiased = forest.credit_on_juries(
                training.table.rows, training.y, oob.juries, weights[None, :]
            )[0]
        return forest.debiased

    def _check(self) -> None:
        super()._check()
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_samples` cannot be set if `bootstrap=False`. "
                "For draws without replacement, use sampler=Subsample()."
            )

    def _fit_partitions(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, client: Any
    ) -> Self:
        from oobforest.distributed.fitting import fit_partitions

        fit_partitions(self, X, y, sample_weight, groups, time, client)
        return self

    def _learn_table(
        self, X: Any, read_design: Callable[[int], Design], for_one_fit: bool
    ) -> tuple[RankedTable, Design]:
        schema, matrix = Schema.learn(X, self.categorical_features)
        design = read_design(matrix.shape[0])
        return RankedTable(schema, matrix, design.absent, count_threads(self.n_jobs)), design

    def _empty_ensemble(self, table: RankedTable, target: Task) -> Forest:
        return Forest(table.schema, target, self.n_jobs)

    def _add_members(self, oob: OutOfBag, size: int, client: Any, advance: Callable[[int], None]) -> None:
        forest, training = oob.ensemble, oob.training
        assert isinstance(forest, Forest)
        options = tree_options(self, forest.schema, forest.target, training.y, training.bags)
        oob.extend(*forest.grown(training, options, size, client, advance))


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestClassifier(ForestModel, EnsembleClassifier):
    """A random forest for classes, with scikit-learn's parameters and these.

    Args:
        n_estimators: The number of trees, or "auto" to grow until the out-of-bag estimate has settled.
        sampler: How bags are drawn. By default, 63.2% of each class without replacement.
        categorical_features: Columns of text and of categorical type are always categories. Name more by a
            list of names, of positions or of booleans.
        importance_type: "debiased" or "impurity": what `feature_importances_` holds.
        n_jobs: Threads. None means the cores that this process is allowed.
    """

    max_features: float | str | None = "sqrt"
    class_weight: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestRegressor(ForestModel, EnsembleRegressor):
    """A random forest for numbers.

    Its parameters are as in `RandomForestClassifier`; its sampler is `Bootstrap()`.
    """

    criterion: str = "squared_error"
    max_features: float | str | None = 1.0


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(RandomForestClassifier):
    """A forest of random thresholds. For `oob_`, set `bootstrap=True` or give a `sampler`."""

    bootstrap: bool = False
    splitter: ClassVar[str] = "random"


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(RandomForestRegressor):
    """A forest of random thresholds. For `oob_`, set `bootstrap=True` or give a `sampler`."""

    bootstrap: bool = False
    splitter: ClassVar[str] = "random"
