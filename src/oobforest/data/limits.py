"""The largest inputs that are accepted."""

import os
from pathlib import Path

ROWS = 500_000_000
COLUMNS = 4_000_000
CLASSES = 10_000
LEVELS = 1_000_000
LARGEST_TARGET = 1e100  # squares of sums of targets must stay finite

_ALWAYS_FITS = 2**28
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def check_count(count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise ValueError(f"There are {count:,} {what}, and the limit is {limit:,}. {advice}")


def check_levels(count: int, column: str) -> None:
    check_count(count, LEVELS, f"levels in column {column!r}", "If it is an identifier, drop it.")


def check_classes(count: int) -> None:
    advice = "If the target is a quantity, use a regressor. Otherwise merge the rarest."
    check_count(count, CLASSES, "classes", advice)


def total_memory() -> int:
    """The machine's, or the limit of the container or job that this process is in."""
    import psutil

    return min([psutil.virtual_memory().total, *_cgroup_limits()])


def _cgroup_limits() -> list[int]:
    """A limit on any cgroup above ours binds us too."""
    if not _OWN_CGROUPS.exists():
        return []
    files = []
    for line in _OWN_CGROUPS.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            if not controllers:  # version 2
                files.append(_CGROUPS / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(_CGROUPS / "memory" / folder / "memory.limit_in_bytes")
    settings = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(setting) for setting in settings if setting.isdecimal()]  # or else "max"


def check_memory(size: float, what: str, advice: str) -> None:
    if size < _ALWAYS_FITS:
        return
    memory = total_memory()
    if size > memory:
        raise ValueError(
            f"{what} would take about {size / 1e9:,.1f} GB of memory, "
            f"and only {memory / 1e9:,.1f} GB may be used here. {advice}"
        )
