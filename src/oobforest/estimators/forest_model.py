"""What every kind of forest has."""

import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from oobforest.compiled.buffers import Array
from oobforest.ensemble.fitted import Fitted
from oobforest.estimators.bag_state import BagState
from oobforest.estimators.ensembles import BaseEnsemble
from oobforest.estimators.member_list import MemberList
from oobforest.estimators.parameters import choose_seed
from oobforest.estimators.tree_model import TreeModel
from oobforest.estimators.trees import DecisionTree
from oobforest.sampling.samplers import Blocks, Fixed
from oobforest.trees.growing.parallel import join


@dataclass(eq=False, repr=False, kw_only=True)
class ForestModel(BaseEnsemble, TreeModel):
    importance_type: str = "debiased"
    shrinkage: float | str = 0.0

    splitter: ClassVar[str] = "best"
    _tree_class: ClassVar[type[DecisionTree]] = DecisionTree

    @property
    def estimator(self) -> DecisionTree:
        """An unfitted tree with this forest's parameters."""
        shared = {
            name: getattr(self, name) for name in TreeModel._get_param_names() if name != "random_state"
        }
        return self._tree_class(splitter=self.splitter, **shared)

    @property
    def estimator_(self) -> DecisionTree:
        check_is_fitted(self)
        return self.estimator

    @property
    def estimators_(self) -> list[DecisionTree]:
        """The trees, which share the forest's memory. Changing the list picks or merges trees."""
        fitted = self._fitted
        if "_trees" not in vars(self):
            template, trees = self.estimator_, []
            for number in range(len(fitted.ensemble)):
                tree = copy.copy(template)._take(Fitted(ensemble=fitted.ensemble.member(number)))
                tree.random_state, tree._is_calibrated = (
                    BagState(fitted, number),
                    bool(fitted.ensemble.calibrator),
                )
                trees.append(tree)
            self._trees = trees
        return MemberList(self._trees, self._replace_trees)

    @estimators_.setter
    def estimators_(self, trees: list[DecisionTree]) -> None:
        self._replace_trees(trees)

    def _replace_trees(self, trees: list[DecisionTree]) -> None:
        forest, others = self._fitted.ensemble, [tree._fitted.ensemble for tree in trees]
        if not trees or not all(
            own.schema == forest.schema and own.task.matches(forest.task) for own in others
        ):
            raise ValueError(
                "estimators_ takes one or more trees with this forest's columns, levels and classes."
            )
        chosen = replace(forest, trees=join((own.trees for own in others), len(others)), calibrator=None)
        why = "its estimators_ were changed. Fit afresh"
        self._take(Fitted(ensemble=chosen, why_no_oob=why, seed=self._fitted.seed))
        # Each tree keeps its `random_state`, and with it its bag.
        for own, given in zip(self.estimators_, trees, strict=True):
            own.random_state = given.random_state

    @property
    def feature_importances_(self) -> Array:
        """Shares of the debiased drop in impurity or, with no out-of-bag rows, of the plain one."""
        oob = self._fitted.oob
        shares = None if oob is None or self.importance_type == "impurity" else oob.importances
        return self._impurity_importances() if shares is None else shares.copy()

    @property
    def shrinkage_(self) -> float:
        """The strength of shrinkage: the one given, or the one that "auto" chose."""
        return (self._fitted.choices or {}).get("shrinkage", self.shrinkage)

    def apply(self, X: Any) -> Array:
        """Rows by trees: the node in which each row ends."""
        return self._leaves(X).T

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """A sparse matrix of rows by the nodes of all trees, and where each tree's nodes start in it."""
        forest = self._fitted.ensemble
        paths = [
            tree.paths_to(leaves) for leaves, tree in zip(self._leaves(X), forest.structures(), strict=True)
        ]
        return sparse.hstack(paths, format="csr"), forest.trees.roots.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_trees"}

    def _take(self, fitted: Fitted) -> Self:
        self.__dict__.pop("_trees", None)
        return super()._take(fitted)

    def _check(self) -> None:
        super()._check()
        if self.shrinkage and self.monotonic_cst is not None:
            raise ValueError("shrinkage would break monotonic_cst. Leave out one of them.")
        if self.shrinkage == "auto" and self.warm_start:
            raise ValueError(
                "shrinkage='auto' rewrites every tree, so warm_start cannot add more. Give a number."
            )
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_samples` cannot be set if `bootstrap=False`. "
                "For draws without replacement, use sampler=Subsample()."
            )

    def _fit_partitions(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, client: Any
    ) -> Fitted:
        from oobforest.distributed.fitting import fit_partitions
        from oobforest.distributed.partitions import Partitions

        needs_rows = self.warm_start or callable(self.oob_score) or isinstance(self.sampler, Blocks | Fixed)
        if time is not None or "auto" in (self.n_estimators, self.shrinkage) or needs_rows:
            raise ValueError(
                "time=, warm_start, 'auto' as n_estimators or shrinkage, a function as oob_score, Blocks and "
                "Fixed need the table in memory. Leave them out, or compute() the table and pass client=."
            )
        beside = {"y": y, "sample_weight": sample_weight, "groups": groups}
        parts = Partitions(client, X, beside, self.categorical_features, self.monotonic_cst, self._task)
        class_weight = getattr(self, "class_weight", None)
        weights = None if class_weight is None else parts.task.class_weights(class_weight, parts.baseline)
        sampling = self._sampling(choose_seed(self.random_state), weights)
        return fit_partitions(parts, self._builder(), sampling, int(self.n_estimators), self.verbose > 0)
