"""Pools: samples of all partitions that fit in one worker.

Whether a row is in a pool follows from a hash, so each partition can tell by itself. A tree's bag is drawn
from its pool, and every row, or group, outside that pool is out of its bag.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import scramble
from oobforest.sampling.samplers import DRAWN_SHARE


class Piece(NamedTuple):
    """Some rows, encoded."""

    matrix: Array
    y: Array
    weights: Array
    row_hashes: Array
    unit_hashes: Array  # of the row's group, or of the row

    def take(self, rows: Array) -> "Piece":
        return Piece(*(part[rows] for part in self))

    @classmethod
    def join(cls, pieces: list["Piece"]) -> "Piece":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


def chance(hashes: Array, seed: int, stream: int) -> Array:
    """A number in [0, 1) for each hash."""
    salt = scramble(scramble(np.array([seed + 1], np.uint64)) + np.uint64(stream))
    return (scramble(hashes ^ salt) >> np.uint64(11)) * 2.0**-53


@dataclass(frozen=True)
class Pools:
    seed: int
    share: float  # of the rows
    trees: int  # grown on each pool
    grouped: bool

    def has_unit(self, piece: Piece, pool: int) -> Array:
        share = DRAWN_SHARE if self.grouped else self.share
        return chance(piece.unit_hashes, self.seed, 2 * pool + 1) < share

    def holds(self, piece: Piece, pool: int) -> Array:
        inside = self.has_unit(piece, pool)
        if not self.grouped:
            return inside
        return inside & (chance(piece.row_hashes, self.seed, 2 * pool + 2) < self.share / DRAWN_SHARE)

    def out_of_bag(self, piece: Piece, n_trees: int) -> Array:
        n_pools, present = -(-n_trees // self.trees), piece.weights > 0
        bits = [
            np.packbits(~self.has_unit(piece, pool) & present, bitorder="little") for pool in range(n_pools)
        ]
        return np.repeat(bits, self.trees, axis=0)[:n_trees]
