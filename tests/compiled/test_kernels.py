"""What kernels compute, against the same code run by Python."""

import gc
import itertools
import math

import numba
import numpy as np
import pytest

from oobforest.compiled import steps
from oobforest.compiled.buffers import Floats, Ints
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct


class Inner(Struct):
    scale: float
    on: bool


class Outer(Struct):
    count: int
    items: Ints
    inner: Inner


@step
def halves(number):
    return number // 2, number / 2


@inline
def item(items, index):
    return items[index]


def mixed(flag: bool, outer: Outer, other: bool, shift: float, values: Floats, index: int) -> float:
    outer.count += 1
    whole, exact = halves(item(outer.items, index))
    values[1] = whole + 10 * flag + 100 * other
    return exact * outer.inner.scale + shift if outer.inner.on else -1


@pytest.mark.parametrize(("flag", "other"), [(True, False), (False, True)])
def test_every_kind_of_argument_arrives(flag, other):
    answers = []
    for function in (mixed, kernel(mixed)):
        outer = Outer(count=2**40, items=np.array([1, -7], np.int32), inner=Inner(scale=0.25, on=flag))
        values = np.zeros(2)
        answers.append((function(flag, outer, other, 3.5, values, 1), outer.count, values.tolist()))
    assert answers[0] == answers[1]


def test_results_have_the_annotated_type():
    @kernel
    def negative(number: int) -> bool:
        return number < 0

    @kernel
    def lowest() -> int:
        return -(2**63) + 1

    assert (negative(-1), negative(1), lowest()) == (True, False, -(2**63) + 1)
    assert type(negative(0)) is bool


def test_a_result_that_python_cannot_be_given_is_refused():
    def pair(number: int) -> tuple[int, int]:
        return number, number

    with pytest.raises(TypeError, match="None, bool, int or float"):
        kernel(pair)


def test_an_array_of_another_type_or_with_gaps_is_refused():
    @kernel
    def first(values: Floats) -> float:
        return values[0]

    for values in (np.ones(4, np.float32), np.ones(4)[::2]):
        with pytest.raises(TypeError, match="contiguous array of float64"):
            first(values)


def test_min_and_max_are_those_of_python():
    def extremes(a: float, b: float, c: int, out: Floats) -> None:
        out[0], out[1], out[2], out[3] = min(a, b), max(a, b), min(a, b, c), max(c, 0)

    compiled, numbers = kernel(extremes), [-1.5, 2.5, math.nan, math.inf]
    for arguments in itertools.product(numbers, numbers, [-2, 3]):
        expected, found = np.zeros(4), np.zeros(4)
        extremes(*arguments, expected)
        compiled(*arguments, found)
        np.testing.assert_array_equal(found, expected)


def test_bounds_are_checked_inside_steps_when_asked(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)

    @step
    def read(values, index):
        return values[index]

    @kernel
    def checked(values: Floats, index: int) -> float:
        return read(values, index)

    assert checked(np.arange(3.0), 2) == 2
    for index in (-1, 3):
        with pytest.raises(IndexError, match="in checked"):
            checked(np.arange(3.0), index)


def test_steps_are_left_free_to_be_optimised():
    """If Numba's mark were not taken off again, every answer would be right and many times slower."""

    @inline
    def doubled(number):
        return 2 * number

    steps.translate_kernel(doubled, (numba.int64,), numba.int64)
    (code,) = [str(module) for name, module in steps.modules.items() if "doubled" in name]
    assert ("alwaysinline" in code, "noinline" in code, "optnone" in code) == (True, False, False)


def test_a_global_that_is_known_only_by_its_address_is_refused():
    large = np.zeros(2**18)

    @kernel
    def look_up(index: int) -> float:
        return large[index]

    with pytest.raises(TypeError, match="cannot be cached"):
        look_up(0)
    assert gc.isenabled()
