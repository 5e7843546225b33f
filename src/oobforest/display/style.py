"""The look that all plots share."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from oobforest.display.text import plain

BLUE, ORANGE, GREY = "#1f6fb2", "#d9731a", "#8a8f98"


def axes(ax: Any, height: float = 4.0, width: float = 6.4, **labels: str) -> Any:
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(**{key: literal(text, 90) for key, text in labels.items()})
    return ax


def literal(text: Any, most: int = 28) -> str:
    """Users' text, shortened, and kept from being read as mathematics.

    The middle is what goes, since names that share a start differ at the end.
    """
    text = plain(text)
    if len(text) > most:
        text = text[: most // 2] + "…" + text[len(text) - (most - 1) // 2 :]
    return text.replace("$", r"\$")


def distinct_labels(texts: Iterable[Any], most: int = 28) -> list[str]:
    """As `literal`, but names that shortening would make alike stay whole."""
    names = list(map(plain, texts))
    short = [literal(name, most) for name in names]
    counts = Counter(short)
    return [
        own if counts[own] == 1 else literal(name, len(name)) for own, name in zip(short, names, strict=True)
    ]
