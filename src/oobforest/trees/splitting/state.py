"""What the grower is told, and the scratch space that one thread grows trees in."""

from typing import Annotated, TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array, Bytes, Floats, Ints, Longs, Singles
from oobforest.compiled.simd import LANES
from oobforest.compiled.structs import Struct
from oobforest.data.bins import CODES
from oobforest.data.ranks import Ranks
from oobforest.primitives.random import Random
from oobforest.tasks.response import Response
from oobforest.trees.nodes import Layout
from oobforest.trees.splitting.batch import Batch

BINS = CODES  # bin number BINS holds the missing values
BATCH = 32  # columns read in one pass over a node's rows
NO_SHELF = BATCH + 1  # a batch and the best column so far take the shelves from 0 to BATCH
MOST_SWEPT = 48  # rows in a node that is searched without bins
MAX_CUTS = (MOST_SWEPT + 2) * LANES
FEWEST_CODES = 64  # a node that spans fewer of a long column's codes bins its ranks afresh
CODED_COLUMNS, CODED_ROWS = 8, 512  # at a time
CODED_CLASSES = 32  # at most
CODE_STRIDE = CODES + 3 * LANES  # room to round up to lanes; and like bins of two columns share no cache set
PLANE = CODED_COLUMNS * CODE_STRIDE
ROW_PLANE, CLASS_PLANES = PLANE, 2 * PLANE
ABSENT = -1  # among a node's keys, a missing value
UNSIGNED = 2**32 - 1  # `key & UNSIGNED` puts missing values last

# A node while its tree grows. Its rows are rows[start:stop], and its right child's begin at `middle`.
# The rows of a small node are not moved: until it is split, `cut` has a bit for each from `start` on.
DRAFT = np.dtype(
    [(name, np.int32) for name in ("start", "middle", "stop", "left", "depth", "test", "unlearned")]
    + [
        ("impurity", np.float32),
        ("cut", np.int64),
        ("value", np.int64),
        ("gain", np.float64),
        ("weight", np.float64),
    ],
    align=True,
)
Drafts: TypeAlias = Annotated[Array, DRAFT]

# What a large node leaves to its children: the sums of their words, and how those were scaled.
LEGACY = np.dtype([("left", np.int64), ("right", np.int64), ("per_weight", float), ("per_target", float)])
Legacies: TypeAlias = Annotated[Array, LEGACY]

# A set of equal rows in a bag. Its sums are about `centre`, the target of the first.
MERGED = np.dtype([("rows", np.int64)] + [(name, float) for name in ("weight", "centre", "sum", "squares")])
MergedRows: TypeAlias = Annotated[Array, MERGED]


class TreeOptions(Struct):
    seed: int
    criterion: int
    max_features: int
    max_depth: int
    max_leaves: int  # 0 for no limit
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_share: float  # of the bag's weight, as are the next two
    min_gain: float
    cost_per_leaf: float
    random_cuts: bool
    steady: bool  # draw as many columns whatever a node's size, so that a weight acts just as repeats do
    hides_levels: bool  # treat some levels of one row as missing; see `categories.py`
    directions: Ints  # per column: 1 or -1 if the prediction must rise or fall with it; may be empty
    weights: Floats  # per row, multiplying its count in a bag; may be empty


class Node(Struct):
    """The node being split."""

    start: int = 0
    size: int = 0
    weight: float = 0.0
    loss: float = 0.0  # weight times impurity
    mixed: bool = False
    value: float = 0.0  # what it would predict for the first output
    floor: float = 0.0  # bounds on predictions below here, from monotonic constraints
    ceiling: float = 0.0
    min_weight: float = 0.0  # of a child
    scale: float = 0.0  # turns a criterion's formula into a drop in `loss`
    # Per row: its weight, and that times its target less `centre`. Most nodes need no more.
    paired: bool = False
    pairs: Floats
    centre: float = 0.0
    sum: float = 0.0
    spread: float = 0.0  # at least the sum of squares about the mean, in the pairs' units
    # How its words were scaled.
    per_weight: float = 0.0
    per_target: float = 0.0
    is_described: bool = False  # or else only its size and weight are known
    # Otherwise each row adds an amount to one slot per output. Slots are the outputs, or the
    # classes that the node holds.
    n_slots: int = 0
    slots: Ints
    amounts: Floats
    totals: Floats
    values: Floats  # what it would predict, per slot
    channels: Ints  # the output or class of each slot
    slot_of: Ints
    # For absolute error, output after output: the targets, and the rows in order of them.
    targets: Floats
    ascending: Ints


class Cuts(Struct):
    """The cuts on offer in a node: the bins of one column, or the rows of a batch with a column per lane."""

    batch: Ints  # the columns being tried
    offsets: Ints
    masks: Ints
    few: Floats
    directions: Floats
    keys: Ints  # a shelf for each column of the batch, and one for the best so far
    stored: int = 0  # how many of a sparse column's cells are in the node, and where
    places: Ints
    low: int = 0
    high: int = 0
    missing: bool = False
    # A cut with label b sends left the keys whose bin is at most b.
    shift: int = 0  # a bin is 2 ** shift keys wide
    fine_shift: int = 0
    finer: int = 0  # further bins at each end, each 2 ** fine_shift wide
    threshold: int = 0  # as a key, where it was drawn at random
    count: int = 0
    labels: Floats
    gains: Floats  # with missing values on the right, then from MAX_CUTS on the left
    # What lies left of each cut, apart from missing values, and what those add.
    weights: Floats
    sums: Floats
    rows: Floats
    missing_weight: Floats
    missing_sum: Floats
    missing_rows: Floats
    lane_numbers: Floats = np.arange(float(LANES))
    ones: Floats = np.ones(2 * MOST_SWEPT)


class Histogram(Struct):
    """All zero between uses."""

    pairs: Floats
    rows: Ints
    slots: Floats
    places: Ints  # of some rows in `pairs`
    flags: Bytes
    filled: Bytes  # the bins in use, in order
    running: Floats
    set_bits: Longs  # for each byte, the positions of its set bits, a byte each


class Coded(Struct):
    """For searching a large node by the codes of its columns."""

    allowed: bool
    whole: int = 0  # the sum of the node's words
    n_classes: int = 0  # that it holds, if there are more than two in all
    classes: Ints
    class_weights: Longs  # per class; then room for adding them up, which is zero between uses
    columns: Ints  # those of a batch that are read by their codes
    # Planes by columns by codes. The planes are the words, the rows and each class. All zero between uses.
    sums: Longs
    moved: Longs
    scores: Singles
    sides: Bytes  # per code of the best column
    narrow: Ints  # per column: a stretch of `rows` that spans too few of its codes
    legacies: Legacies  # at a node's start over MOST_ROWS, which no other large node on the frontier shares


class Levels(Struct):
    """For putting the levels of a category in order."""

    weights: Floats
    # With several classes or outputs: the cells of a table of levels by slots.
    cell_levels: Ints
    cell_slots: Ints
    sums: Floats
    scores: Floats
    direction: Floats
    places: Ints
    keys: Longs  # for sorting many levels, and then room for the sort
    counts: Ints
    orders: Ints  # the tree's table


class Repeats(Struct):
    """For growing on one row in place of all that are like it. Empty if rows are not merged."""

    sets: Ints  # per row: its place in `merged`
    merged: MergedRows
    targets: Floats  # since the response's values become the means of the sets
    n_leaders: int = 0


class Split(Struct):
    """The best split so far."""

    any_varies: bool = False  # of the columns tried
    gain: float = 0.0
    column: int = 0
    cut: int = 0  # the largest key that may go left
    threshold: int = 0
    missing_left: bool = False
    shelf: int = 0  # of the column's keys, or NO_SHELF if it was read by its codes. In that case:
    below: int = 0  # the codes on each side of the cut; `above` is CODES if there is none
    above: int = 0
    any_missing: bool = False
    is_last: bool = False  # whether each side has a single code
    left: int = 0  # the sum of the words that go left
    seen: int = 0  # for a category of few levels, a bit for each that the node holds, or that goes right
    right: int = 0


class Parts(Struct):
    """The addresses of the callbacks that only some fits need, or 0. So a first fit compiles only its own."""

    try_bins: int
    try_all_pairs: int
    fill_otherwise: int
    cut_at_random: int
    count_classes: int
    sum_outputs: int
    order_levels: int
    order_few_levels: int
    order_class_sums: int
    merge_repeats: int
    count_repeats: int
    copy_rows: int = 0


class Grower(Struct):
    ranks: Ranks
    layout: Layout
    response: Response
    options: TreeOptions
    plain: bool
    stop: Bytes  # set by another thread to abandon the work
    random: Random  # for columns
    chance: Random  # for random cuts, afresh in each node
    rows: Ints  # the bag, ascending within each node; from `spare` on, room for other uses
    spare: int
    most_copied: int = 0  # rows; see `nearby.py`
    weights: Floats  # per row of the table: its weight in the bag
    words: Longs  # beside each of `rows`; see `words.py`
    sweep_rows: int  # the largest node to search without bins
    stored: Ints  # a sparse column's keys
    bag_weight: float = 0.0
    min_leaf_weight: float = 0.0
    whole_weights: bool = False
    counting: bool = False  # whether rows must be counted apart from their weight
    columns: Ints  # in the order drawn
    constant: Ints  # per column, a stretch of `rows` in which it is known not to vary
    drafts: Drafts
    n_drafts: int = 0
    bounds: Floats  # floor and ceiling per draft
    frontier: Ints  # drafts that have a split but no children yet
    n_frontier: int = 0
    parents: Ints  # of each pair of children, which are drafts 2i + 1 and 2i + 2
    sources: Ints  # the draft of each finished node
    node: Node
    cuts: Cuts
    histogram: Histogram
    levels: Levels
    coded: Coded
    batch: Batch
    repeats: Repeats
    best: Split
    parts: Parts
