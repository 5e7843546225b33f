"""Trees with numeric splits only, for formats that know no categories.

Each way of splitting a category becomes a further column, looked up from the level. That is exact, and
leaves the trees' shapes as they are.
"""

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.structure import TreeStructure


class NumericForm:
    """The splits of some trees, on a table with further columns.

    Attributes:
        features: For each tree, of each node.
        thresholds: Likewise. A row goes left if its value is below the threshold.
        sources: The original column of each further one.
    """

    def __init__(self, trees: list[TreeStructure], level_counts: Array) -> None:
        self.features, self.thresholds = [], []
        lookups: dict[tuple[int, bytes], int] = {}
        for tree in trees:
            features, thresholds, known = tree.feature.copy(), tree.exact_threshold.copy(), {}
            for node in np.flatnonzero(tree.is_categorical).tolist():
                column = int(features[node])
                if level_counts[column] <= FEW_LEVELS:
                    thresholds[node], table = 0.5, (1.0 - tree.levels_left(node)).tobytes()
                else:
                    if column not in known:
                        places = tree.level_places(column)
                        known[column] = np.where(places > 0, places, np.nan).tobytes()
                    thresholds[node], table = tree.first_place_right(node), known[column]
                features[node] = len(level_counts) + lookups.setdefault((column, table), len(lookups))
            self.features.append(features)
            self.thresholds.append(thresholds)
        self.sources = np.array([column for column, _ in lookups], np.int64)
        # One table for all, in which each column's entries follow a NaN for missing values.
        self.table = np.concatenate(
            [[np.nan], *(np.append(np.frombuffer(table), np.nan) for _, table in lookups)]
        )
        self.starts = np.cumsum(np.append(1, level_counts[self.sources] + 1))[:-1]

    def expand(self, matrix: Array) -> Array:
        levels = np.nan_to_num(matrix[:, self.sources], nan=-1).astype(np.int64)
        return np.hstack([matrix, self.table[self.starts + levels]])
