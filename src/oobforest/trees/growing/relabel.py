"""Letting a task compute the response again in each node."""

from oobforest.compiled.buffers import Floats
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, step
from oobforest.trees.splitting.state import Grower


@step
def call_task(g: Grower, address: int, start: int, stop: int, out: Floats) -> None:
    """Give one of the response's callbacks the rows of a node, and their weights."""
    weights = g.node.pairs[: stop - start]  # free until the node is described
    for i in range(stop - start):
        weights[i] = g.cases[2 * (start + i)]
    invoke(address, g.response.state, g.rows[start:stop], weights, out)


@inline
def relabel(g: Grower, start: int, stop: int) -> None:
    response = g.response
    if response.relabel:
        call_task(g, response.relabel, start, stop, response.values)
        for i in range(start, stop):
            g.cases[2 * i + 1] = response.values[g.rows[i] * response.outputs]
