"""Which steps of a Pipeline learn from the target."""

import dis
import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils import get_tags


def supervised_steps(step: Any) -> Iterator[Any]:
    """The transformers in or under a step that used y, or may have."""
    if step is None or isinstance(step, str) or type(step).__name__ == "FrozenEstimator":
        return  # "passthrough", "drop", or fitted on other rows
    for name in ("steps", "transformers", "transformer_list"):  # Pipeline, ColumnTransformer, FeatureUnion
        if isinstance(parts := getattr(step, name, None), list | tuple):
            for part in [*(part[1] for part in parts), getattr(step, "remainder", None)]:
                yield from supervised_steps(part)
            return
    if _declares_target(step) or any(_reads_target(step, name) for name in ("fit", "fit_transform")):
        yield step


def _declares_target(step: Any) -> bool:
    from sklearn.feature_selection import SelectorMixin, VarianceThreshold

    # Selectors declare y optional, since some of their score functions do without it.
    if isinstance(step, SelectorMixin):
        return not isinstance(step, VarianceThreshold)
    if not isinstance(step, BaseEstimator) or type(step).__name__ == "RandomTreesEmbedding":
        return False
    return get_tags(step).target_tags.required or is_classifier(step) or is_regressor(step)


def _reads_target(step: Any, method: str) -> bool:
    """A user's own transformer seldom sets tags, but one that never reads its `y` cannot have learned it."""
    function = inspect.unwrap(getattr(type(step), method, None))  # type: ignore[arg-type]
    if not inspect.isfunction(function):
        return False
    code = function.__code__
    if function.__module__.startswith("sklearn."):  # these pass y along unused, so the signature decides
        y = inspect.signature(function).parameters.get("y")
        return y is not None and y.default is y.empty
    if code.co_argcount < 3:  # self, X and y
        return bool(code.co_flags & inspect.CO_VARARGS)
    for instruction in dis.get_instructions(code):
        # One instruction may load two variables.
        names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if instruction.opcode in (*dis.haslocal, *dis.hasfree) and code.co_varnames[2] in names:
            return True
    return False
