import contextlib
from unittest import mock

from oobforest.trees.growing import nearby, parallel


@contextlib.contextmanager
def small_copies(n_rows):
    """While this lasts, even small tables have subtrees grown on copies. Gives the growers that do that."""
    growers = []

    def noted(grower):
        near = nearby.nearby_grower(grower)
        growers.extend([near] * (near is not grower))
        return near

    with (
        mock.patch.multiple(nearby, _CODES_IN_CACHE=16 * n_rows, _COLUMNS_PER_TRIAL=100),
        mock.patch.object(parallel, "nearby_grower", noted),
    ):
        yield growers
