"""The ways of drawing a bag that users choose between."""

import datetime
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from oobforest.data.values import as_number

DRAWN_SHARE = 0.632  # 1 − 1/e: the share of rows that a bootstrap holds


@dataclass(eq=False)
class Sampler:
    """With `groups=`, every sampler draws whole groups. With `time=`, every sampler holds out blocks."""

    # These two let scikit-learn clone and tune a sampler, which is read where scikit-learn is not imported.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
        vars(self).update(params)
        return self

    def describe(self) -> dict[str, Any]:
        """Its kind and parameters, in terms that JSON can hold."""
        return {"kind": type(self).__name__} | {
            name: _plain(value) for name, value in self.get_params().items()
        }


class Bootstrap(Sampler):
    """As many draws as there are rows, with replacement. The default for regressors."""


@dataclass(eq=False)
class Subsample(Sampler):
    """A share of the rows without replacement; for a classifier, of each class. The default for classifiers.

    Args:
        fraction: The share to draw, above 0 and at most 1.
    """

    fraction: float = DRAWN_SHARE


class Balanced(Sampler):
    """63.2% of the rarest class, and as many rows of each other class."""


@dataclass(eq=False)
class Blocks(Sampler):
    """Hold out stretches of `time`, set aside a gap on each side, and draw the bag from the rest.

    Whichever of the two is None is chosen from the autocorrelation of the target.

    Args:
        length: Of a held-out block, in the units of `time`. For dates: a timedelta, or text such as "10D".
        gap: The least distance between a jury row and a drawn row.
    """

    length: Any = None
    gap: Any = None


@dataclass(eq=False, repr=False)
class Fixed(Sampler):
    """Bags that you choose.

    Args:
        draws: For each member, a list of row positions, which may repeat.
    """

    draws: Sequence[Sequence[int]]

    def __repr__(self) -> str:
        return f"Fixed(draws={reprlib.repr(self.draws)})"


def rebuild_sampler(kind: str, **parameters: Any) -> Sampler:
    """From the result of `describe`."""
    return {own.__name__: own for own in (Bootstrap, Subsample, Balanced, Blocks, Fixed)}[kind](**parameters)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return np.format_float_positional(as_number(value, "Blocks"), trim="-") + "s"
    if np.iterable(value) and not isinstance(value, str):
        return [np.asarray(draw).tolist() for draw in value]
    return np.asarray(value).item()
