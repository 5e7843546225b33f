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
