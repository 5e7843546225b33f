from unittest import mock

from oobforest.trees.traversal import predict
from oobforest.trees.traversal.row_sets.plan import make_plan


def in_sets(most_sets):
    """While this lasts, rows go through every forest as sets, however few they are."""
    return mock.patch.multiple(
        predict, choose_plan=lambda trees, *_: make_plan(trees, most_sets), _LARGE_FIT=0
    )
