"""The largest inputs that are accepted."""

ROWS = 500_000_000
COLUMNS = 4_000_000
CLASSES = 10_000
LEVELS = 1_000_000
LARGEST_TARGET = 1e100  # squares of sums of targets must stay finite

_ALWAYS_FITS = 2**28


def check_count(count: int, limit: int, what: str, advice: str) -> None:
    if count > limit:
        raise ValueError(f"There are {count:,} {what}, and the limit is {limit:,}. {advice}")


def check_levels(count: int, column: str) -> None:
    check_count(count, LEVELS, f"levels in column {column!r}", "If it is an identifier, drop it.")


def check_classes(count: int) -> None:
    advice = "If the target is a quantity, use a regressor. Otherwise merge the rarest."
    check_count(count, CLASSES, "classes", advice)


def check_memory(size: float, what: str, advice: str) -> None:
    if size < _ALWAYS_FITS:
        return
    import psutil

    memory = psutil.virtual_memory().total
    if size > memory:
        raise ValueError(
            f"{what} would take about {size / 1e9:,.0f} GB of memory, "
            f"and this machine has {memory / 1e9:,.0f} GB. {advice}"
        )
