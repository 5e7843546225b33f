"""Credits on their way into the result.

A player and channel gets an account, which is a vector of the block's precision, when it is first credited.
So a wide table costs only as much as the columns that are split on.
"""

from oobforest.compiled.buffers import Floats
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import Lanes, store
from oobforest.trees.shap.passes import row_steps
from oobforest.trees.shap.state import Block
from oobforest.trees.shap.survey import Survey

# The reach of the root. Processors are slow on numbers near underflow, so walks start near the other end.
HEADROOM = 2.0**90
_MOST_TERMS = 128  # a longer sum would gather rounding error in single precision


@inline
def credits_of(zero: Lanes, survey: Survey, block: Block, player: int, channel: int) -> Floats:
    """The vector to add one more term to."""
    cell = player * len(survey.scales) + channel
    number = block.account_of[cell]
    if number < 0 or block.accounts[number].terms == _MOST_TERMS:
        number = _start_account(zero, survey, block, cell)
    block.accounts[number].terms += 1
    return block.credits[number * block.size :]


@step
def _start_account(zero: Lanes, survey: Survey, block: Block, cell: int) -> int:
    number = block.account_of[cell]
    if number < 0:
        number = block.account_of[cell] = block.n_accounts
        block.n_accounts += 1
    else:
        _pay(survey, block, number)
    block.accounts[number].cell, block.accounts[number].terms = cell, 0
    for row in row_steps(zero, block):
        store(block.credits, number * block.size + row, zero)
    return number


@inline
def _pay(survey: Survey, block: Block, number: int) -> None:
    cell, n_cells = block.accounts[number].cell, len(block.account_of)
    credits = block.credits[number * block.size :]
    values, scale = block.values[cell:], survey.scales[cell % len(survey.scales)]
    for i in range(block.n_rows):
        values[block.rows[i] * n_cells] += credits[i] * (1 / HEADROOM) * scale


@step
def close_accounts(survey: Survey, block: Block) -> None:
    for number in range(block.n_accounts):
        _pay(survey, block, number)
        block.account_of[block.accounts[number].cell] = -1
    block.n_accounts = 0
