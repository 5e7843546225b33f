"""Finding a column of a file by its name."""

from oobforest.data.errors import suggestion
from oobforest.reading.headers import folded
from oobforest.reading.sources import Source


def match_name(name: str, source: Source) -> str | None:
    """The column of this name or, failing that, the only one that differs in case or spacing."""
    if name in source.columns:
        return name
    alike = [column for column in source.columns if folded(column) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def how_read(source: Source) -> str:
    advice = " If that is wrong, pass --separator." if source.text and len(source.columns) == 1 else ""
    return f"(It was read as {source.description}, in {len(source.columns)} column(s).{advice})"


def find_name(name: str, source: Source, option: str) -> str:
    if found := match_name(name, source):
        return found
    raise ValueError(
        f"{option} names the column {name!r}, which the file lacks. "
        f"{suggestion(name, source.columns)} {how_read(source)}"
    )
