"""`estimators_`: a list whose changes reach the model, as in scikit-learn."""

from collections.abc import Callable, Iterable
from typing import Any


def _reporting(name: str) -> Callable[..., Any]:
    def method(self: "MemberList", *arguments: Any, **options: Any) -> Any:
        result = getattr(list, name)(self, *arguments, **options)
        self.on_change(list(self))
        return result

    return method


class MemberList(list[Any]):
    def __init__(self, members: Iterable[Any], on_change: Callable[[list[Any]], None]) -> None:
        super().__init__(members)
        self.on_change = on_change

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy is not the model's own


_CHANGES = "append extend insert pop remove clear sort reverse __setitem__ __delitem__ __iadd__ __imul__"
for _name in _CHANGES.split():
    setattr(MemberList, _name, _reporting(_name))
