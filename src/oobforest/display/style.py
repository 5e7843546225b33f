"""The look that all plots share."""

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
    """Users' text, shortened, and kept from being read as mathematics."""
    text = plain(text)
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")
