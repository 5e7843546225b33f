"""What a saved model keeps in place of its training rows."""

from dataclasses import dataclass
from typing import Any

from oobforest.compiled.buffers import Array
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design


class RowsNotKept(AttributeError, ValueError):
    """An AttributeError too, so that `hasattr` and `dir` work on a loaded model."""


@dataclass(frozen=True, eq=False)
class Summary:
    fingerprint: str
    unordered_fingerprint: str
    design: Design
    sampling: SamplingOptions
    held_out: str
    coverage: float
    score: float
    conformal: Any  # for intervals or sets; None if the model can give neither
    importances: Array | None
    baseline: Array | None = None  # format version 1 lacked this
