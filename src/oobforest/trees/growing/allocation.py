"""Making the scratch space that one thread grows trees in."""

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.compiled.simd import LANES
from oobforest.data.bins import CODES, COPIES
from oobforest.data.ranks import Ranks
from oobforest.primitives.random import Random
from oobforest.primitives.sorting import RADIX_COUNTS
from oobforest.runtime.scratch import scratch
from oobforest.tasks.response import ABSOLUTE, SQUARED, Response
from oobforest.trees.growing.repeats import count_repeats, merge_repeats, new_repeats
from oobforest.trees.nodes import FEW_LEVELS, Layout
from oobforest.trees.splitting.all_pairs import try_all_pairs
from oobforest.trees.splitting.batch import MOST_ROWS, Batch
from oobforest.trees.splitting.by_bins import cut_at_random, try_bins
from oobforest.trees.splitting.categories import order_class_sums, order_few_levels, order_levels
from oobforest.trees.splitting.histogram import fill_otherwise
from oobforest.trees.splitting.node_stats import count_classes, sum_outputs
from oobforest.trees.splitting.state import (
    BATCH,
    BINS,
    CODE_STRIDE,
    CODED_CLASSES,
    CODED_COLUMNS,
    DRAFT,
    LEGACY,
    MAX_CUTS,
    MOST_SWEPT,
    PLANE,
    Coded,
    Cuts,
    Grower,
    Histogram,
    Levels,
    Node,
    Parts,
    Repeats,
    Split,
    TreeOptions,
)

_SHELVED = 2**19  # keys; a large node has fewer columns to a batch, so that they stay in cache
_MOST_PLAIN_ROWS = 2**24  # so that 32 bits hold a rank beside a place in a subtree
_LEAST_PLAIN_WEIGHT = 1e-25  # so that the squares of the words' scales stay finite


def _floats(size: int) -> Array:
    """Zeros that start on a cache line, with room for lanes to run past the last item."""
    room = np.zeros(size + 2 * LANES)
    return room[-room.ctypes.data // 8 % LANES :]


def _per_row(size: int, dtype: type) -> Array:
    return scratch(size + 2 * LANES, dtype=dtype)


def _ints(size: int) -> Array:
    return np.zeros(size + LANES, np.int32)


_SET_BITS = np.argsort(
    1 - np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1, bitorder="little"), stable=True
)


def _is_plain(ranks: Ranks, response: Response, options: TreeOptions) -> bool:
    """Whether cuts may be compared in single precision, and nodes split in any order."""
    is_pruned = options.max_leaves or options.cost_per_leaf
    constrained = is_pruned or options.min_leaf_share or len(options.directions) or options.steady
    is_usual = response.outputs == 1 and options.criterion == SQUARED
    is_moderate = options.weights.min(initial=1, where=options.weights > 0) > _LEAST_PLAIN_WEIGHT
    return is_usual and not constrained and is_moderate and ranks.n_rows < _MOST_PLAIN_ROWS


def _choose_parts(
    ranks: Ranks, layout: Layout, response: Response, options: TreeOptions, plain: bool, repeats: Repeats
) -> Parts:
    is_paired = response.width == 1 and options.criterion == SQUARED
    is_coded = plain and ranks.stride and not options.random_cuts and response.classes <= CODED_CLASSES
    is_binned = not is_coded or np.diff(ranks.key_starts).max() > CODES
    wanted = {
        try_bins: is_binned,
        try_all_pairs: _sweeps(ranks, options, plain),
        fill_otherwise: is_binned and not (is_paired and ranks.stride),
        cut_at_random: options.random_cuts,
        count_classes: not is_paired and response.classes,
        sum_outputs: not is_paired and not response.classes,
        order_levels: len(layout.ordered),
        order_few_levels: layout.routed and not is_coded,
        order_class_sums: layout.routed and is_coded and not is_paired,
        merge_repeats: len(repeats.sets),
        count_repeats: len(repeats.sets),
    }
    return Parts(
        **{part.function.__name__: part.address if is_wanted else 0 for part, is_wanted in wanted.items()}
    )


def _sweeps(ranks: Ranks, options: TreeOptions, plain: bool) -> bool:
    return not plain and ranks.stride > 0 and options.criterion != ABSOLUTE and not options.random_cuts


def new_grower(ranks: Ranks, layout: Layout, response: Response, options: TreeOptions, stop: Array) -> Grower:
    n, n_columns = ranks.n_rows, len(ranks.levels)
    entries = 0 if response.width == 1 and options.criterion == SQUARED else n * response.outputs
    sorted_entries = entries if options.criterion == ABSOLUTE else 0
    n_slots = max(response.classes, response.outputs, response.leaf_width) + LANES
    n_levels = max(int(ranks.levels.max()), FEW_LEVELS) + 1
    cells = max(min(n_levels * n_slots, entries), (FEW_LEVELS + 1) * CODED_CLASSES) if layout.routed else 0
    plain = _is_plain(ranks, response, options)
    n_planes = 2 + response.classes * (2 < response.classes <= CODED_CLASSES)
    repeats = new_repeats(ranks, response, options, plain)
    return Grower(
        ranks=ranks,
        layout=layout,
        response=response,
        options=options,
        plain=plain,
        stop=stop,
        random=Random(),
        chance=Random(),
        weights=_per_row(n, float),
        words=_per_row(2 * n + MOST_ROWS, np.int64),
        sweep_rows=min(MOST_SWEPT, 8 + 4 * min(options.max_features, LANES))
        if _sweeps(ranks, options, plain)
        else 0,
        rows=_per_row(2 * n + MOST_ROWS, np.int32),
        spare=n,
        stored=_per_row(0 if ranks.stride else n, np.int32),
        columns=np.zeros(n_columns, np.int32),
        constant=_ints(2 * n_columns),
        drafts=scratch(2 * n, dtype=DRAFT),
        bounds=_floats(4 * n if len(options.directions) else 0),
        frontier=_per_row(n, np.int32),
        parents=_per_row(n, np.int32),
        sources=_per_row(2 * n, np.int32),
        node=Node(
            pairs=_per_row(2 * n, float),
            slots=_per_row(entries, np.int32),
            amounts=_per_row(entries, float),
            totals=_floats(n_slots),
            values=_floats(n_slots),
            channels=_ints(n_slots),
            slot_of=np.full(n_slots, -1, np.int32),
            targets=_per_row(sorted_entries, float),
            ascending=_per_row(sorted_entries, np.int32),
        ),
        cuts=Cuts(
            batch=_ints(BATCH),
            offsets=_ints(0),
            masks=_ints(0),
            few=_floats(0),
            directions=_floats(0),
            keys=_per_row(max(2 * n, min((min(options.max_features, BATCH) + 1) * n, _SHELVED)), np.int32),
            places=_ints(0 if ranks.stride else n),
            labels=_floats(MAX_CUTS),
            gains=_floats(2 * MAX_CUTS),
            weights=_floats(MAX_CUTS),
            sums=_floats(MAX_CUTS),
            rows=_floats(MAX_CUTS),
            missing_weight=_floats(0),
            missing_sum=_floats(0),
            missing_rows=_floats(0),
        ),
        histogram=Histogram(
            pairs=_floats(2 * BINS),
            rows=_ints(BINS),
            slots=_floats(MAX_CUTS * n_slots),
            places=np.zeros(1024, np.int32),
            flags=np.zeros(BINS + 8, np.uint8),
            filled=np.zeros(BINS + 8, np.uint8),
            running=_floats(n_slots),
            set_bits=_SET_BITS.astype(np.uint8).view(np.int64).ravel(),
        ),
        levels=Levels(
            weights=_floats(n_levels),
            cell_levels=_per_row(cells, np.int32),
            cell_slots=_per_row(cells, np.int32),
            sums=_per_row(cells, float),
            scores=_floats(n_levels),
            direction=_floats(n_slots),
            places=_ints(n_levels),
            keys=_per_row(3 * n_levels, np.int64),
            counts=np.empty(RADIX_COUNTS, np.int32),
            orders=np.zeros(layout.order_starts[-1], np.int32),
        ),
        coded=Coded(
            allowed=plain and response.classes <= CODED_CLASSES,
            classes=_ints(CODED_CLASSES),
            class_weights=np.zeros(CODED_CLASSES * (1 + COPIES), np.int64),
            columns=_ints(CODED_COLUMNS),
            sums=_floats(plain * n_planes * PLANE).view(np.int64),
            moved=np.zeros(CODES, np.int64),
            scores=_floats(CODE_STRIDE).view(np.float32),
            sides=np.zeros(CODES, np.uint8),
            narrow=_ints(2 * n_columns),
            legacies=np.zeros(1 + n // MOST_ROWS, LEGACY),
        ),
        batch=Batch.empty(options.max_features * plain, ranks.stride),
        repeats=repeats,
        best=Split(),
        parts=_choose_parts(ranks, layout, response, options, plain, repeats),
    )
