"""What a model takes from its training rows only when it is first used or saved."""

from collections.abc import Callable
from typing import Any


class Deferred:
    """A pickle or a model file holds the value, and not the function, which may hold the training rows."""

    def __init__(self, make: Callable[[], Any] | None, value: Any = None) -> None:
        self._make, self._value = make, value

    @property
    def value(self) -> Any:
        if (make := self._make) is not None:
            self._value, self._make = make(), None
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, (None, self.value)
