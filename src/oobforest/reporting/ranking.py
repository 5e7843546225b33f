"""The table of importance, whose bars and figures are on one scale."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from oobforest.display.text import figure
from oobforest.inspection.ranking import Importance
from oobforest.reporting.scales import Scale

_SHOWN = 15


def _speller(largest: float) -> Callable[[float], str]:
    """Every figure gets the decimals that give the largest three digits, so that they compare at a glance."""
    if not 1e-5 <= largest < 1e12:
        return figure
    decimals = max(0, 2 - math.floor(math.log10(largest)))
    return lambda value: f"{value:z,.{decimals}f}"


def ranking_lines(ranking: Importance) -> list[dict[str, Any]]:
    """Each column's figures, and where its bar and its interval start and end."""
    shown = ranking.order[:_SHOWN]
    figures = np.column_stack([ranking.values, ranking.low, ranking.high])[shown]
    scale = Scale.around(np.append(figures, 0))
    zero, ranks = float(scale.place(0)), None
    if ranking.impurity is not None:
        ranks = 1 + np.argsort(np.argsort(-ranking.impurity, stable=True))
    spell = _speller(float(np.nan_to_num(abs(figures[:, 0])).max()))
    return [
        {
            "name": ranking.names[column],
            "value": spell(value),
            "low": spell(low),
            "high": spell(high),
            "bar": sorted([zero, float(scale.place(value))]),
            "interval": scale.place([low, high]).tolist() if np.isfinite(low + high) else None,
            "is_clear": low > 0,
            "impurity_rank": None if ranks is None else int(ranks[column]),
        }
        for column, (value, low, high) in zip(shown, figures.tolist(), strict=True)
    ]
