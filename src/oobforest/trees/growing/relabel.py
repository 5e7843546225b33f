"""Letting a task compute the response again in each node."""

from oobforest.compiled.buffers import Floats
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, step
from oobforest.trees.splitting.node_stats import describe
from oobforest.trees.splitting.state import Grower


@step
def call_task(g: Grower, address: int, start: int, stop: int, out: Floats) -> None:
    """Give one of the response's callbacks the rows of a node, and their weights."""
    weights = g.node.pairs[: stop - start]  # free until the node is described
    for i in range(stop - start):
        weights[i] = g.weights[g.rows[start + i]]
    invoke(address, g.response.state, g.rows[start:stop], weights, out)


@inline
def describe_rows(g: Grower, start: int, stop: int) -> None:
    response = g.response
    if response.relabel:
        call_task(g, response.relabel, start, stop, response.values)
    describe(g, start, stop)
