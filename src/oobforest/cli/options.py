"""What the commands are asked to do. Nothing here is slow to import."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Roles:
    target: str
    group: str | None
    time: str | None
    drop: list[str]
    keep: list[str]
    category: list[str]
    task: str | None
    event: str | None = None
    positive: str | None = None  # with an event column, its value that means the event

    def __post_init__(self) -> None:
        if self.event and self.task:
            raise ValueError(f"--event makes the task survival, so --task {self.task} cannot go with it.")


@dataclass
class Settings:
    """How `fit` makes its model. None is an option that was not given."""

    model: str | None = None
    metric: str | None = None
    trees: str | None = None
    tune: bool = False
    calibrate: bool = False
    seed: int = 0
    positive: str | None = None

    def __post_init__(self) -> None:
        if self.trees not in (None, "auto") and not (str(self.trees).isdecimal() and self.n_trees):
            raise ValueError(f"--trees must be a whole number above 0, or auto, not {self.trees!r}.")
        if self.model == "auto" and (self.trees or self.tune):
            raise ValueError(
                "--model auto chooses its own trees and settings. --trees and --tune need --model forest."
            )

    @property
    def n_trees(self) -> int | str:
        return "auto" if self.trees is None or self.trees == "auto" else int(self.trees)

    @property
    def tunes_itself(self) -> bool:
        """The options of the plain forest ask for it."""
        return self.model == "auto" or not (self.model or self.trees or self.tune or self.calibrate)


@dataclass
class Questions:
    """What `predict` is asked for, beside the prediction."""

    level: float | None = None
    quantiles: str | None = None
    at: str | None = None
    threshold: float | None = None
    reasons: int | None = None


def read_numbers(text: str, option: str, example: str) -> dict[str, float]:
    """Each number of a list, by its spelling."""
    try:
        return {word.strip(): float(word) for word in text.split(",")}
    except ValueError:
        raise ValueError(
            f"{option} takes numbers with commas between, such as {example}, not {text!r}."
        ) from None


def check_outputs(inputs: list[str], outputs: list[Path | None]) -> None:
    """Before any work is done: every output can be written, and is a file of its own."""
    taken = {Path("/dev/stdin" if name == "-" else name): "an input" for name in inputs}
    for output in filter(None, outputs):
        for other, what in taken.items():
            if _are_one_file(output, other):
                raise ValueError(f"Writing {output} would overwrite {what}. Choose another name.")
        if output.is_dir() or not output.parent.is_dir():
            raise ValueError(
                f"Cannot write {output}: "
                + ("it is a folder." if output.is_dir() else "its folder does not exist.")
            )
        if not os.access(output if output.exists() else output.parent, os.W_OK):
            raise ValueError(f"Cannot write {output}: permission is denied.")
        taken[output] = "another output"


def _are_one_file(first: Path, second: Path) -> bool:
    """A terminal or another device may be used twice."""
    if first.exists() and second.exists():
        return first.is_file() and first.samefile(second)
    return first.resolve() == second.resolve()
