"""Finding the model inside what a user hands over: a search, a Pipeline, or one within the other."""

import copy
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier

from oobforest.estimators.base import Classifier, fitted_of
from oobforest.estimators.ensembles import BaseEnsemble
from oobforest.estimators.supervised_steps import supervised_steps


def unwrap(model: Any) -> Any:
    """A search stands for its winner."""
    return getattr(model, "best_estimator_", model)


@dataclass(frozen=True)
class Parts:
    """A model, and the steps that prepare its rows.

    Attributes:
        whole: What the user gave, or the winner of their search.
        steps: The transformers before the model, in order. There are none outside a Pipeline.
        model: The last step.
        prefix: What the names of its parameters start with, among those of the whole.
    """

    whole: Any
    steps: list[Any]
    model: Any
    prefix: str

    def transform(self, X: Any) -> Any:
        """A user's table as the model takes it."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def names(self) -> list[str]:
        """Of the model's columns: the steps' names for them, if the model was given a bare array."""
        ensemble = fitted_of(self.model).ensemble
        if not self.steps or ensemble.schema is None or ensemble.schema.labels is not None:
            return ensemble.names
        names = None
        try:
            for step in self.steps:
                names = step.get_feature_names_out(names)
        except (AttributeError, ValueError):  # a step does not name its output
            return ensemble.names
        return list(map(str, names))  # type: ignore[arg-type]

    def around(self, model: Any) -> Any:
        """A copy of the whole with another model at its end. It shares the fitted steps."""
        return _with_last_step(self.whole, model)

    def why_not_out_of_bag(self) -> str | None:
        """A step that learned from y has seen the label of every row, so no jury is blind to it."""
        names = [type(found).__name__ for step in self.steps for found in supervised_steps(step)]
        if not names:
            return None
        return (
            f"its step {names[0]} learns from y, so it has seen the target of every training row, "
            "and no row is out of its bag"
        )

    def require_blind_steps(self, who: str, otherwise: str = "") -> None:
        """`otherwise` is a sentence on what else the user may do."""
        if reason := self.why_not_out_of_bag():
            bagging = "BaggingClassifier" if is_classifier(self.model) else "BaggingRegressor"
            raise ValueError(
                f"{who} cannot score this Pipeline out of bag: {reason}. To refit the step in each bag, "
                f"bag it: {bagging}(pipeline). {otherwise}".rstrip()
            )


def take_apart(model: Any) -> Parts:
    whole = model = unwrap(model)
    steps, prefix = [], ""
    while hasattr(model, "steps"):
        steps += [step for _, step in model.steps[:-1] if step is not None and not isinstance(step, str)]
        prefix, model = f"{prefix}{model.steps[-1][0]}__", unwrap(model.steps[-1][1])
    return Parts(whole, steps, model, prefix)


def _with_last_step(whole: Any, model: Any) -> Any:
    if not hasattr(whole, "steps"):
        return model
    whole, (name, last) = copy.copy(whole), whole.steps[-1]
    whole.steps = [*whole.steps[:-1], (name, _with_last_step(unwrap(last), model))]
    return whole


def require_ensemble(model: Any, who: str) -> Any:
    model = unwrap(model)
    if not isinstance(model, BaseEnsemble):
        raise ValueError(
            f"{who} needs the out-of-bag rows of an oobforest forest or bagging model, "
            f"not a {type(model).__name__}. To give any estimator such rows, "
            "bag it: BaggingClassifier(estimator) or BaggingRegressor(estimator)."
        )
    return model


def out_of_bag_parts(model: Any, who: str, otherwise: str = "") -> Parts:
    """The parts of an ensemble, or of a Pipeline whose out-of-bag results can be believed."""
    parts = take_apart(model)
    require_ensemble(parts.model, who)
    parts.require_blind_steps(who, otherwise)
    return parts


def classifier_parts(model: Any, who: str) -> Parts:
    parts = out_of_bag_parts(model, who)
    if not isinstance(parts.model, Classifier):
        raise ValueError(f"{who} needs a classifier. For a regressor, see predict_interval.")
    fitted_of(parts.model).require_oob().require_one_output(who)
    return parts
