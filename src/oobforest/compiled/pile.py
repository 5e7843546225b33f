"""Joining the pieces that threads return, without holding them twice."""

import numpy as np

from oobforest.compiled.buffers import Array


class Pile:
    """An array that grows at its end. Room that is never written costs no physical memory."""

    def __init__(self, dtype: np.dtype) -> None:
        self._room: Array = np.empty(0, dtype)
        self.size = 0

    def add(self, piece: Array, share_done: float) -> None:
        """Append a piece. `share_done` counts it too, and predicts the final size."""
        end = self.size + len(piece)
        if end > len(self._room):
            room = np.empty(end if share_done == 1 else int(1.25 * end / share_done), self._room.dtype)
            room[: self.size].view(np.uint8)[:] = self.array.view(np.uint8)
            self._room = room
        self._room[self.size : end].view(np.uint8)[:] = piece.view(np.uint8)  # records copy slowly as records
        self.size = end

    @property
    def array(self) -> Array:
        return self._room[: self.size]
