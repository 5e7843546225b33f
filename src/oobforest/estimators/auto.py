"""Forests that tune themselves out of bag."""

import copy
from typing import Any, ClassVar, NoReturn, Self

from oobforest.auto.sizing import size_bags
from oobforest.auto.summary import AutoSummary
from oobforest.auto.tuning import fit_auto
from oobforest.data.frames import is_partitioned
from oobforest.ensemble.training import TrainingSet
from oobforest.estimators.ensembles import EnsembleClassifier, EnsembleRegressor
from oobforest.estimators.fitting import read_data, runner_on
from oobforest.estimators.forest_model import ForestModel
from oobforest.estimators.forests import RandomForestClassifier, RandomForestRegressor
from oobforest.estimators.parameters import choose_seed
from oobforest.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from oobforest.runtime.progress import progress
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.samplers import Sampler


class AutoForest(ForestModel):
    """Of a forest's parameters it takes only those that describe the data or the machine."""

    _plain_class: ClassVar[Any]

    def __init__(
        self,
        *,
        sampler: Sampler | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.sampler = sampler
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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
        """Grow the parts, choose among them out of bag, and fold them into one forest.

        The arguments are those of `RandomForestClassifier.fit`. Weights, `groups` and `time` steer every
        choice. `y` has one column, and `X` is in memory.
        """
        plain = self._plain_class.__name__
        if is_partitioned(X):
            raise ValueError(
                f"{type(self).__name__} compares its parts on rows in memory. "
                f"compute() the table and pass client=, or use {plain}."
            )
        data = read_data(self, X, y, sample_weight, groups, time)
        if data.task.outputs > 1:
            raise ValueError(
                f"{type(self).__name__} tunes itself for one target, and y has {data.task.outputs} columns. "
                f"Fit a model for each, or use {plain}."
            )
        sizing = size_bags(data.task, data.design, copy.deepcopy(self.sampler))
        sampling = SamplingOptions(choose_seed(self.random_state), sizing.sampler)
        training = TrainingSet(data.table, data.task, data.y, data.design, sampling, data.row_index)
        if not training.bags.leaves_rows_out:
            raise ValueError(
                f"{type(self).__name__} makes its choices out of bag, and this sampler leaves no row out. "
                "Give Subsample a fraction below 1."
            )
        with progress("Fitting", None, self.verbose > 0) as advance:
            return self._take(fit_auto(training, sizing, runner_on(client, advance), self.n_jobs))

    @property
    def summary_(self) -> AutoSummary:
        """What was chosen, and what each step gained."""
        return AutoSummary(**copy.deepcopy(self._fitted.choices or {}))

    @property
    def shrinkage_(self) -> NoReturn:
        raise AttributeError("Each part has its own shrinkage. See summary_.parts.")

    def _builder(self) -> NoReturn:
        raise ValueError(
            f"{type(self).__name__} tunes itself, so there is nothing to search. "
            f"Use {self._plain_class.__name__}."
        )

    def _replace_trees(self, trees: list[Any]) -> NoReturn:
        raise ValueError(
            f"The trees of an {type(self).__name__} are terms of one sum, so they cannot be picked or merged."
        )

    def _for_refits(self) -> Any:
        """A plain forest on the same bags, which is several times quicker to fit."""
        return self._plain_class(**self.get_params(deep=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
        return tags


class AutoForestClassifier(AutoForest, EnsembleClassifier):
    """A forest for classes that tunes itself out of bag, and whose probabilities are calibrated.

    It mixes several forests with shrunk leaves, an additive model, and trees on that model's residuals.
    The result is one forest, and `summary_` says what was chosen.

    Args:
        sampler: How bags are drawn. By default, 75% of each class without replacement, and less of a
            large table.
        categorical_features: Columns of text and of categorical type are always categories. Name more by a
            list of names, of positions or of booleans.
        n_jobs: Threads. None means the cores that this process is allowed.
        random_state: A seed. The same one gives the same model on any number of threads.
        verbose: Above 0, shows the progress.
    """

    _plain_class, _tree_class = RandomForestClassifier, DecisionTreeClassifier

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto` from `encode(X)` to the calibrated `probabilities` and the `label`."""
        from oobforest.exports.to_onnx import to_onnx

        calibrator = self._fitted.ensemble.calibrator
        if calibrator is not None and calibrator.method != "temperature":
            raise ValueError(
                "ONNX takes a calibration by temperature only. Export the model as it was fitted."
            )
        return to_onnx(*self._exported(), calibrator)

    def to_treelite(self) -> NoReturn:
        """Treelite has no way to apply the calibration."""
        raise ValueError(
            "Treelite cannot hold the calibration that turns this forest's sum into probabilities. "
            "Use to_onnx(), or fit a RandomForestClassifier."
        )

    def _exported(self) -> tuple[Any, Any, list[Any]]:
        """The trees alone, so `to_shap` explains their mean before calibration."""
        forest = self._fitted.ensemble
        return forest.schema, forest.task, list(forest.structures())


class AutoForestRegressor(AutoForest, EnsembleRegressor):
    """A forest for numbers that tunes itself out of bag. Its parameters are as in `AutoForestClassifier`."""

    criterion = "squared_error"

    _plain_class, _tree_class = RandomForestRegressor, DecisionTreeRegressor
