"""What the grower splits on."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array, Floats
from oobforest.compiled.structs import Struct

# Gini is squared error on indicators of the classes, and entropy is Poisson deviance on them.
SQUARED, DEVIANCE, ABSOLUTE = 0, 1, 2


class Response(Struct):
    """One thread's copy of the values to split on.

    By default they are the same in every node, and a leaf holds their weighted mean. A task may change
    either with a `@callback` of the form `(state, rows: Ints, weights: Floats, out: Floats)`, which is given
    a node's rows in ascending order, and their weights in the bag.
    """

    values: Floats  # rows by outputs: numbers, or each class's channel
    outputs: int
    classes: int = 0  # over all outputs; 0 for numbers
    width: int  # of the mean of the values: 1 for two classes
    leaf_width: int
    relabel: int = 0  # the address of a callback that rewrites `values` for a node's rows, before its split
    summarize: int = 0  # the address of a callback that writes a leaf's `leaf_width` numbers
    state: int = 0  # the address of the Struct that both are given
    # If each member has values of its own: those of the members from `first_member` on, one after the other.
    by_member: Floats = np.empty(0)
    first_member: int = 0
    owned: dict[str, Any] = {}  # noqa: RUF012

    @classmethod
    def of_numbers(cls, values: Array) -> "Response":
        outputs = values.shape[1]
        return cls(
            values=np.ascontiguousarray(values, float), outputs=outputs, width=outputs, leaf_width=outputs
        )

    def with_callbacks(
        self, state: Struct, leaf_width: int, relabel: Any = None, summarize: Any = None
    ) -> "Response":
        """`state` may hold working space, since each thread asks the task for its own response."""
        return Response(
            values=self.values if relabel is None else self.values.copy(),
            outputs=self.outputs,
            classes=self.classes,
            width=self.width,
            leaf_width=self.width if summarize is None else leaf_width,
            relabel=0 if relabel is None else relabel.address,
            summarize=0 if summarize is None else summarize.address,
            state=state.address,
            owned={"state": state},
        )
