"""Noticing that `predict` was given rows that the model was trained on."""

import base64
from typing import Any

import numpy as np
from scipy.special import bdtrc

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import hash_rows, scramble

_KEY = "training_rows"
_MOST_KEPT = 50_000  # of more rows, those with the least hashes are kept, which is a fair sample
_BY_CHANCE = 1e-3


def _hashes(matrix: Array) -> Array:
    return (scramble(hash_rows(matrix)) >> np.uint64(32)).astype("<u4")


def record(matrix: Array, expected: str) -> dict[str, Any]:
    """What a model file keeps to recognise these rows. `expected` says how the model does on new ones."""
    hashes = _hashes(matrix)
    distinct, counts = np.unique(hashes, return_counts=True)
    content = {
        "hashes": base64.b64encode(distinct[:_MOST_KEPT].tobytes()).decode(),
        "limit": int(distinct[_MOST_KEPT - 1]) if len(distinct) > _MOST_KEPT else 2**32 - 1,
        "total": int(hashes.sum(dtype=np.uint64)),
        # Coarse columns repeat by themselves. A new row equals a training row about as often as they do.
        "chance": float(max(counts[counts > 1].sum(), 0.1) / (len(hashes) + 1)),
        "expected": expected,
    }
    return {_KEY: content}


class TrainingRows:
    """Counts the training rows among those that it is shown."""

    def __init__(self, habits: dict[str, Any]) -> None:
        self._record = habits.get(_KEY)
        self._known = np.frombuffer(base64.b64decode(self._record["hashes"]) if self._record else b"", "<u4")
        self._rows = self._tried = self._found = self._total = 0

    def see(self, matrix: Array) -> None:
        if not self._record or not len(self._known):
            return
        hashes = _hashes(matrix)
        tried = hashes[hashes <= self._record["limit"]]
        places = np.minimum(np.searchsorted(self._known, tried), len(self._known) - 1)
        self._rows += len(hashes)
        self._tried += len(tried)
        self._found += int(np.count_nonzero(self._known[places] == tried))
        self._total += int(hashes.sum(dtype=np.uint64))

    def notes(self) -> list[str]:
        if not self._record or not self._found:
            return []
        is_same_file = self._total == self._record["total"]
        if not is_same_file and bdtrc(self._found - 1, self._tried, self._record["chance"]) > _BY_CHANCE:
            return []
        if self._found == self._tried:
            which = "These are"
        elif self._tried == self._rows:
            which = f"{self._found:,} of these {self._rows:,} rows are"
        else:
            which = f"About {self._found / self._tried:.0%} of these rows are"
        return [
            f"{which} training rows. The model has seen their answers, so it does better on them than it "
            f"will on new rows. {self._record['expected']} "
            "oobforest fit --predictions writes each training row's out-of-bag prediction."
        ]
