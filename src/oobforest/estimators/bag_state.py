"""The `random_state` of a forest's tree."""

from typing import Any

import numpy as np

from oobforest.ensemble.fitted import Fitted


class BagState(np.random.RandomState):
    """Tools such as forestci draw a tree's bag again from its `random_state`, as scikit-learn first drew it.

    Our bags come from another generator. So this answers such a draw with the true bag, or refuses it.
    """

    def __init__(self, fitted: Fitted, member: int) -> None:
        super().__init__(np.random.PCG64([fitted.seed, member]))
        self._fitted, self._member, self._identity = fitted, member, (fitted.seed, member)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        if size is None:  # a seed, for a clone of the tree
            return np.random.RandomState(np.random.PCG64(self._identity)).randint(low, high, dtype=dtype)
        bags = self._fitted.require_oob().training.bags
        bag = bags.positions(self._member)
        if not bags.is_plain_bootstrap or (low, high, size) != (0, bags.n_rows, len(bag)):
            raise ValueError(
                "This forest's bags are not scikit-learn's bootstrap, and cannot be drawn again from a "
                "random_state. Read estimators_samples_, or fit with sampler=Bootstrap()."
            )
        return bag

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BagState) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def choice(self, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        return self.randint(0, a, size)
