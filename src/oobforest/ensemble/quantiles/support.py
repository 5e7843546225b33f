"""The values that a target can take."""

from dataclasses import dataclass

import numpy as np

from oobforest.compiled.buffers import Array

# The least or greatest target is taken for a bound if so many rows, or groups, have just that value.
_FEWEST_AT_BOUND, _SHARE_AT_BOUND = 5, 0.01


@dataclass(frozen=True, eq=False)
class Support:
    lowest: float
    highest: float
    whole: bool  # whether the target is a whole number

    @classmethod
    def of(cls, y: Array, units: Array | None) -> "Support":
        def is_bound(value: float) -> bool:
            there = y == value
            count = there.sum() if units is None else len(np.unique(units[there]))
            return bool(there.all() or (count >= _FEWEST_AT_BOUND and there.mean() >= _SHARE_AT_BOUND))

        least, greatest = float(y.min()), float(y.max())
        lowest = least if is_bound(least) else 0.0 if least >= 0 else -np.inf
        highest = greatest if is_bound(greatest) else 0.0 if greatest <= 0 else np.inf
        return cls(lowest, highest, bool(np.all(y == np.round(y))))

    def nearest(self, values: Array) -> Array:
        # Adding zero turns -0 into 0.
        return np.clip(np.ceil(values - 0.5) if self.whole else values, self.lowest, self.highest) + 0.0

    def edges(self, y: Array) -> tuple[Array, Array]:
        """The values whose nearest is `y` lie above the first, and up to the second."""
        below, top = (y - 0.5, y + 0.5) if self.whole else (np.nextafter(y, -np.inf), y)
        return np.where(y > self.lowest, below, -np.inf), np.where(y < self.highest, top, np.inf)
