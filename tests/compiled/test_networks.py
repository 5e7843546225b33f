import numpy as np
import pytest

from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import kernel
from oobforest.primitives.networks import sort_lanes, sorting_networks


@kernel
def sort(items: Ints, count: int, networks: Ints) -> None:
    sort_lanes(items, count, networks)


@pytest.mark.parametrize("top", [2, 2**31 - 1])
def test_lists_of_every_length_are_sorted(top):
    rng, networks = np.random.default_rng(0), sorting_networks()
    for count in np.repeat(np.arange(1, 65), 20):
        items = rng.integers(0, top, (64, 8), np.int32)
        expected = np.sort(items[:count], axis=0)
        sort(items, count, networks)
        np.testing.assert_array_equal(items[:count], expected)
