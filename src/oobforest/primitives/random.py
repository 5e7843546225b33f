"""Random numbers that are the same on every machine and in every release (Steele's SplitMix64)."""

import numpy as np

from oobforest.compiled.bits import shift_right, wrapping_add, wrapping_multiply
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline
from oobforest.compiled.structs import Struct

# The algorithm's constants, as signed 64-bit integers.
_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
_FIRST_MIXER = 0xBF58476D1CE4E5B9 - 2**64
_SECOND_MIXER = 0x94D049BB133111EB - 2**64
_MULTIPLIER = 6364136223846793005

# A member's bag and its splits each have a stream of their own.
BAG_STREAM, SPLIT_STREAM = 0, 1


def generator(*seeds: int) -> np.random.Generator:
    """For draws outside kernels. Users make and shuffle tables by `default_rng(seed)`, so this differs."""
    return np.random.default_rng(np.random.SeedSequence([0, *seeds], spawn_key=[_MULTIPLIER]))


class Random(Struct):
    state: int = 0


@inline
def mix(bits: int, shifts: tuple[int, int, int], multipliers: tuple[int, int]) -> int:
    """Let every bit of a word change every other. Saved models depend on each caller's constants."""
    bits = wrapping_multiply(bits ^ shift_right(bits, shifts[0]), multipliers[0])
    bits = wrapping_multiply(bits ^ shift_right(bits, shifts[1]), multipliers[1])
    return bits ^ shift_right(bits, shifts[2])


@inline
def _mix(bits: int) -> int:
    return mix(bits, (30, 27, 31), (_FIRST_MIXER, _SECOND_MIXER))


@inline
def start(random: Random, seed: int, member: int, stream: int) -> None:
    random.state = _mix(wrapping_add(_mix(seed + 1), 2 * member + stream))


@inline
def next_word(random: Random) -> int:
    random.state = wrapping_add(random.state, _INCREMENT)
    return _mix(random.state)


@inline
def uniform(random: Random) -> float:
    """In [0, 1)."""
    return shift_right(next_word(random), 11) * 2.0**-53


@inline
def roughly_normal(random: Random) -> float:
    """The sum of three uniform numbers of 21 bits each, with mean 0 and variance 1."""
    word, third = next_word(random), 2**21 - 1
    return ((word & third) + (word >> 21 & third) + (word >> 42 & third)) * 2.0**-20 - 3


@inline
def below(random: Random, limit: int) -> int:
    return int(uniform(random) * limit)


@inline
def swap_in(word: int, items: Ints, drawn: int) -> tuple[int, int]:
    """One step of a Fisher–Yates shuffle: move a random later item to position `drawn`.

    Returns a random word for the next step, by Knuth's congruential generator, and the item.
    """
    other = drawn + (shift_right(word, 32) * (len(items) - drawn) >> 32)
    item = items[other]
    items[other] = items[drawn]
    items[drawn] = item
    return wrapping_add(wrapping_multiply(word, _MULTIPLIER), _INCREMENT), item
