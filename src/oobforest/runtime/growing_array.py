"""Joining the pieces that threads return, without holding them twice."""

import numpy as np

from oobforest.compiled.buffers import Array


def _copy(source: Array, target: Array) -> None:
    """As bytes, since records copy slowly as records."""
    if len(source):
        target.view(np.uint8)[:] = source.astype(target.dtype, copy=False).view(np.uint8)


class GrowingArray:
    """An array that grows at its end. Room that is never written costs no physical memory."""

    def __init__(self) -> None:
        self._room: Array = np.empty(0)
        self.size = 0

    def add(self, piece: Array, share_done: float) -> None:
        """Append a piece, widening the type if need be. `share_done` counts it too, and predicts the end."""
        end = self.size + len(piece)
        dtype = np.promote_types(self._room.dtype, piece.dtype) if self.size else piece.dtype
        if end > len(self._room) or dtype != self._room.dtype:
            room = np.empty(end if share_done == 1 else int(1.25 * end / share_done), dtype)
            _copy(self.array, room[: self.size])
            self._room = room
        _copy(piece, self._room[self.size : end])
        self.size = end

    @property
    def array(self) -> Array:
        return self._room[: self.size]
