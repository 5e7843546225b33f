"""The training rows of a search, prepared and read once for all the candidates that can share them."""

from typing import Any

from sklearn.pipeline import make_pipeline

from oobforest.estimators.fitting import Data, read_data
from oobforest.estimators.unwrapping import Parts, take_apart

_READING = ("categorical_features", "monotonic_cst")  # no other parameter changes how a table is read


class SharedTables:
    def __init__(self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> None:
        self._X, self._beside = X, (y, sample_weight, groups, time)
        self._known: list[tuple[Any, Parts, Data]] = []

    def prepare(self, parts: Parts, params: dict[str, Any]) -> tuple[Parts, Data]:
        """A candidate with fitted steps, and the rows that they give its model."""
        free = {name for name in params if name.startswith(parts.prefix)}
        free -= {parts.prefix + name for name in _READING}
        setting = {name: value for name, value in params.items() if name not in free}
        for other, fitted, data in self._known:
            # A grid hands the same objects to each candidate, and those need not compare by value.
            if other.keys() == setting.keys() and all(other[name] is setting[name] for name in setting):
                return take_apart(fitted.around(parts.model)), data
        rows = self._X
        for step in parts.steps:
            rows = make_pipeline(step).fit_transform(rows, self._beside[0])
        data = read_data(parts.model, rows, *self._beside)
        self._known.append((setting, parts, data))
        return parts, data
