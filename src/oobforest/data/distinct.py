"""Numbering the distinct cells of many columns in one call. A library's call for each would cost far more."""

import itertools
from typing import Any

import numpy as np

from oobforest.compiled.addresses import bytes_at
from oobforest.compiled.bits import wrapping_add
from oobforest.compiled.buffers import Array, Bytes, Ints, Longs, as_ints, as_longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.data.arrow import BUFFERS, CHILDREN, FIELDS, FORMAT, LENGTH, OFFSET, exported
from oobforest.data.fingerprints import slot_of, stirred

_VIEWS, _LONG_OFFSETS = ord("v"), ord("U")  # how the formats of Arrow's text start; "u" has short offsets
_INLINE = 12  # bytes of text that a view holds itself
_SEPARATOR = 0xFF  # occurs in no UTF-8
_KEY, _ADDRESS, _SIZE, _WORDS = range(4)  # what is kept of each distinct text
_OBJECT_BITS = 12  # so many slots stay in the processor's cache
_FEW_OBJECTS = 500  # Python merges so many in the time that pandas takes to start
_GIVEN_UP = -1  # as the last code of a column with many more than that
_TEXT_OR_GAP = {str, type(None)}

Numbered = tuple[Array, list[Any]]  # each row's position in a list of cells, or -1 for a gap; and that list


def number_texts(table: Any, n_rows: int, n_columns: int) -> list[Numbered]:
    """Of a polars or pyarrow table that holds only text. Cells are listed as they first appear."""
    codes, ends = np.empty((n_columns, n_rows), np.int64), np.empty(n_columns, np.int64)
    found, bits = np.empty(_WORDS * codes.size, np.int64), (2 * n_rows + 1).bit_length()
    with exported(table) as structs:
        size = _number_texts(np.array(structs), np.zeros(2**bits, np.int32), bits, codes, ends, found)
        joined = np.empty(size, np.uint8)
        _join(found[: _WORDS * ends[-1]], joined)
    texts = str(joined.data, "utf-8", "surrogateescape").split(chr(0xDC00 + _SEPARATOR))
    return _by_column(codes, texts, ends)


def number_objects(columns: Array) -> list[Numbered | None]:
    """Of pandas columns by rows, by the identity of the objects, since most tables repeat a few of them.

    None for a column that holds other than text, or that repeats too few objects for this to pay.
    """
    import pandas as pd

    cells = columns.ravel()
    codes, ends = np.empty(columns.shape, np.int64), np.empty(len(columns), np.int64)
    firsts, slots = np.empty(cells.size, np.int64), np.zeros(2**_OBJECT_BITS, np.int32)
    _number_objects(np.frombuffer(cells.data, np.int64), slots, codes, ends, firsts)
    objects = cells.take(firsts[: ends[-1]])
    objects[pd.isna(objects)] = None  # each NaN may be an object of its own, and equals no other
    return [_merge_equal(*own) for own in _by_column(codes, objects.tolist(), ends)]


def _merge_equal(codes: Array, objects: list[Any]) -> Numbered | None:
    if codes[-1] == _GIVEN_UP or not _TEXT_OR_GAP.issuperset(map(type, objects)):
        return None
    distinct = dict.fromkeys(objects)
    distinct.pop(None, None)
    if len(distinct) == len(objects):
        return codes, objects
    places = {None: -1} | dict(zip(distinct, itertools.count()))
    return np.fromiter(map(places.get, objects), np.int64, len(objects)).take(codes), list(distinct)


def _by_column(codes: Array, cells: list[Any], ends: Array) -> list[Numbered]:
    bounds = itertools.pairwise([0, *ends.tolist()])
    return [(own, cells[start:end]) for own, (start, end) in zip(codes, bounds, strict=True)]


@kernel
def _number_objects(pointers: Longs, slots: Ints, codes: Longs, ends: Longs, firsts: Longs) -> None:
    """A slot holds the number, from 1, of the last object that fell in it."""
    count, n_rows = 0, len(pointers) // len(ends)
    for column in range(len(ends)):
        earlier, start = count, column * n_rows
        for cell in range(start, start + n_rows):
            slot = slot_of(pointers[cell], _OBJECT_BITS)
            if slots[slot] <= earlier or pointers[firsts[slots[slot] - 1]] != pointers[cell]:
                if count - earlier > _FEW_OBJECTS + (cell - start) // 2:
                    codes[start + n_rows - 1] = _GIVEN_UP
                    break
                firsts[count] = cell
                count += 1
                slots[slot] = count
            codes[cell] = slots[slot] - earlier - 1
        ends[column] = count


@inline
def _word(address: int, index: int) -> int:
    return as_longs(bytes_at(address + 8 * index, 8))[0]


@inline
def _locate(array: int, form: int, row: int) -> tuple[int, int, int]:
    """A text's address and size, and how many bytes can be read from that address."""
    buffers, n_rows = _word(array, BUFFERS), _word(array, OFFSET) + _word(array, LENGTH)
    index = _word(buffers, 1)
    if form == _VIEWS:
        view = as_ints(bytes_at(index + 16 * row, 16))
        if view[0] <= _INLINE:
            return index + 16 * row + 4, view[0], _INLINE
        return _word(buffers, 2 + view[2]) + view[3], view[0], view[0]
    if form == _LONG_OFFSETS:
        start, end, last = _word(index, row), _word(index, row + 1), _word(index, n_rows)
    else:
        offsets = as_ints(bytes_at(index, 4 * n_rows + 4))
        start, end, last = offsets[row], offsets[row + 1], offsets[n_rows]
    return _word(buffers, 2) + start, end - start, last - start


@inline
def _key(address: int, size: int, readable: int) -> int:
    """The text itself if it is shorter than a word, and otherwise a hash."""
    key = 0
    if readable < 8:
        while size:
            size -= 1
            key = key << 8 | bytes_at(address + size, 1)[0]
        return key
    if size < 8:
        return _word(address, 0) & ((1 << 8 * size) - 1)
    while size > 8:
        key, address, size = stirred(key, _word(address, 0)), address + 8, size - 8
    return wrapping_add(key, _word(address + size - 8, 0))


@inline
def _is_same(known: Longs, key: int, address: int, size: int) -> bool:
    """If all words before the last are equal, then the keys tell whether the last is."""
    differs, at = (known[_KEY] ^ key) | (known[_SIZE] ^ size), 0
    while at + 8 < size and not differs:
        differs = _word(known[_ADDRESS] + at, 0) ^ _word(address + at, 0)
        at += 8
    return not differs


@kernel
def _number_texts(structs: Longs, slots: Ints, bits: int, codes: Longs, ends: Longs, found: Longs) -> int:
    """Returns the size of the distinct texts, joined. A slot holds a text's number, from 1."""
    count, cell, joined = 0, 0, 0
    for column in range(len(ends)):
        earlier = count  # the slots of earlier columns count as free
        form = bytes_at(_word(_word(_word(structs[0], FIELDS), column), FORMAT), 1)[0]
        for batch in range(1, len(structs)):
            array = _word(_word(structs[batch], CHILDREN), column)
            first = _word(array, OFFSET) + _word(structs[batch], OFFSET)
            validity = _word(_word(array, BUFFERS), 0)
            for row in range(first, first + _word(structs[batch], LENGTH)):
                number = earlier
                if not validity or bytes_at(validity + (row >> 3), 1)[0] >> (row & 7) & 1:
                    address, size, readable = _locate(array, form, row)
                    key = _key(address, size, readable)
                    slot = slot_of(key, bits)
                    while slots[slot] > earlier and not _is_same(
                        found[_WORDS * (slots[slot] - 1) :], key, address, size
                    ):
                        slot = (slot + 1) & (len(slots) - 1)
                    if slots[slot] <= earlier:
                        new = found[_WORDS * count :]
                        new[_KEY], new[_ADDRESS], new[_SIZE] = key, address, size
                        count, joined = count + 1, joined + size + 1
                        slots[slot] = count
                    number = slots[slot]
                codes[cell] = number - earlier - 1
                cell += 1
        ends[column] = count
    return joined


@kernel
def _join(found: Longs, joined: Bytes) -> None:
    at = 0
    for first in range(0, len(found), _WORDS):
        text = bytes_at(found[first + _ADDRESS], found[first + _SIZE])
        for i in range(len(text)):
            joined[at + i] = text[i]
        joined[at + len(text)] = _SEPARATOR
        at += len(text) + 1
