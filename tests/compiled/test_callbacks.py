import numba
import numpy as np
import pytest

from oobforest.compiled.buffers import Floats, Ints
from oobforest.compiled.callbacks import callback, invoke
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct


class Hook(Struct):
    function: int
    state: int


class Table(Struct):
    values: Floats
    calls: int = 0


@inline
def scaled(table, row, scale):
    return table.values[row] * scale


@callback
def fill(table: Table, rows: Ints, out: Floats, scale: float, shift: int, negate: bool) -> None:
    table.calls += 1
    for i in range(len(rows)):
        out[i] = scaled(table, rows[i], -scale if negate else scale) + shift


@step
def call_hook(hook, rows, out):
    invoke(hook.function, hook.state, rows[1:], out, 0.5, 100, len(rows) > 3)


@kernel
def run(hook: Hook, rows: Ints, out: Floats) -> None:
    call_hook(hook, rows, out)


@pytest.mark.parametrize(("rows", "expected"), [([0, 2, 1], [104, 102, 0]), ([0, 2, 1, 0], [96, 98, 99])])
def test_a_kernel_calls_a_callback_whose_struct_it_does_not_know(rows, expected):
    table, out = Table(values=np.array([2.0, 4.0, 8.0])), np.zeros(3)
    run(Hook(function=fill.address, state=table.address), np.array(rows, np.int32), out)
    assert (out.tolist(), table.calls) == (expected, 1)


def test_an_index_error_in_a_callback_reaches_python(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)

    @callback
    def overrun(table: Table, rows: Ints, out: Floats, scale: float, shift: int, negate: bool) -> None:
        out[shift] = scale

    with pytest.raises(IndexError):
        run(Hook(function=overrun.address, state=0), np.zeros(2, np.int32), np.zeros(200)[:100])


def test_a_callback_returns_nothing():
    def gives(number: int) -> int:
        return number

    with pytest.raises(TypeError, match="returning None"):
        callback(gives)
