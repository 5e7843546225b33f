"""The ways of drawing a bag that users choose between."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from oobforest.data.vectors import as_number

DRAWN_SHARE = 0.632  # 1 − 1/e: the share of rows that a bootstrap holds


class Sampler(BaseEstimator):
    """With `groups=`, every sampler draws whole groups. With `time=`, every sampler holds out blocks."""

    def describe(self) -> dict[str, Any]:
        """Its kind and parameters, in terms that JSON can hold."""
        return {"kind": type(self).__name__} | {
            name: _plain(value) for name, value in self.get_params().items()
        }


class Bootstrap(Sampler):
    """As many draws as there are rows, with replacement. The default for regressors."""


class Subsample(Sampler):
    """A share of the rows without replacement; for a classifier, of each class. The default for classifiers.

    Args:
        fraction: The share to draw, above 0 and at most 1.
    """

    def __init__(self, fraction: float = DRAWN_SHARE) -> None:
        self.fraction = fraction


class Balanced(Sampler):
    """63.2% of the rarest class, and as many rows of each other class."""


class Blocks(Sampler):
    """Hold out stretches of `time`, set aside a gap on each side, and draw the bag from the rest.

    Whichever of the two is None is chosen from the autocorrelation of the target.

    Args:
        length: Of a held-out block, in the units of `time`. For dates: a timedelta, or text such as "10D".
        gap: The least distance between a jury row and a drawn row.
    """

    def __init__(self, length: Any = None, gap: Any = None) -> None:
        self.length = length
        self.gap = gap


class Fixed(Sampler):
    """Bags that you choose.

    Args:
        draws: For each member, a list of row positions, which may repeat.
    """

    def __init__(self, draws: Sequence[Sequence[int]]) -> None:
        self.draws = draws


def rebuild_sampler(description: dict[str, Any]) -> Sampler:
    kinds = {kind.__name__: kind for kind in (Bootstrap, Subsample, Balanced, Blocks, Fixed)}
    return kinds[description["kind"]](
        **{name: value for name, value in description.items() if name != "kind"}
    )


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return np.format_float_positional(as_number(value, "Blocks"), trim="-") + "s"
    if np.iterable(value) and not isinstance(value, str):
        return [np.asarray(draw).tolist() for draw in value]
    return np.asarray(value).item()
