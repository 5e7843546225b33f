"""What a fit asks of whatever makes its members."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from oobforest.compiled.buffers import Array
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.training import TrainingSet

# Yields `work(job, some members)` for all of the members in order, from other machines.
Spread: TypeAlias = Callable[[Callable[[Any, range], Any], Any, range], Iterator[Any]]


class Runner(NamedTuple):
    """Where members are made, and who hears of the progress."""

    spread: Spread | None = None  # None for this machine
    advance: Callable[[int], None] = lambda amount: None


class Builder(ABC):
    @abstractmethod
    def build(
        self, training: TrainingSet, members: range, runner: Runner, earlier: Any = None
    ) -> tuple[Ensemble, Array]:
        """The `earlier` ensemble with these members added, and the new members' out-of-bag rows as bits."""
