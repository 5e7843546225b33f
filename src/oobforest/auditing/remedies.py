"""What a better fit would be given, as options of the command line and as a Python call."""

from dataclasses import dataclass, field
from typing import Any

from oobforest.data.frames import is_frame, is_pandas, labels_of
from oobforest.sampling.design import Design


@dataclass
class Remedy:
    """Columns by name, and codes that stand for a gap."""

    group: str | None = None
    time: str | None = None
    by_position: bool = False  # the rows are in order of time, and no column says when
    drop: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    @classmethod
    def of_all(cls, remedies: list["Remedy"]) -> "Remedy":
        return cls(
            next((remedy.group for remedy in remedies if remedy.group is not None), None),
            next((remedy.time for remedy in remedies if remedy.time is not None), None),
            any(remedy.by_position for remedy in remedies),
            list(dict.fromkeys(name for remedy in remedies for name in remedy.drop)),
            [code for remedy in remedies for code in remedy.missing],
        )

    @property
    def removed(self) -> list[str]:
        """The columns that are features no longer."""
        return [name for name in (self.group, self.time, *self.drop) if name is not None]

    def as_options(self) -> list[tuple[str, str]]:
        """Of `oobforest fit`, each with its value."""
        roles = [("--group", self.group), ("--time", "row" if self.by_position else self.time)]
        return [
            *((option, name) for option, name in roles if name is not None),
            *(("--drop", name) for name in self.drop),
            *(("--missing", code) for code in self.missing),
        ]

    def as_call(self, X: Any, names: list[str], design: Design) -> str | None:
        """In the words of X's library. `names` are those of its columns, and `design` is the last fit's."""
        if not (self.removed or self.by_position):
            return None
        labels = dict(zip(names, labels_of(X) if is_frame(X) else range(len(names)), strict=True))
        removed = [labels[name] for name in self.removed]
        if not is_frame(X):
            features, column = f"np.delete(X, {removed}, axis=1)", "X[:, {!r}]"
        else:
            features, column = f"X.drop({'columns=' * is_pandas(X)}{removed})", "X[{!r}]"
        arguments = [features if removed else "X", "y"]
        if design.weights is not None:
            arguments.append("sample_weight=sample_weight")
        for role, name, given in (("groups", self.group, design.groups), ("time", self.time, design.times)):
            if name is not None or given is not None:
                arguments.append(f"{role}={role if name is None else column.format(labels[name])}")
        if self.by_position:
            arguments.append("time=np.arange(len(y))")
        return f"model.fit({', '.join(arguments)})"
