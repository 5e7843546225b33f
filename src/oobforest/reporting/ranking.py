"""The table of importance, whose bars and figures are on one scale."""

from typing import Any

import numpy as np

from oobforest.display.text import figure
from oobforest.inspection.ranking import Importance
from oobforest.reporting.scales import Scale

_SHOWN = 15


def ranking_lines(ranking: Importance, loss: float) -> list[dict[str, Any]]:
    """Each column's figures, and where its bar and its interval start and end.

    Figures are shares of the model's `loss`, if it has any: a squared error means little to a reader.
    """

    def spell(value: float) -> str:
        return f"{value / loss:+z,.1%}" if loss > 0 else figure(value)

    shown = ranking.order[:_SHOWN]
    figures = np.column_stack([ranking.values, ranking.low, ranking.high])[shown]
    scale = Scale.around(np.append(figures, 0))
    zero, ranks = float(scale.place(0)), None
    if ranking.impurity is not None:
        ranks = 1 + np.argsort(np.argsort(-ranking.impurity, stable=True))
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
