"""Why each row that the page holds was predicted as it was: its out-of-bag SHAP values."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.text import figure, plain
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.inspection.explaining.forests import explain_juries
from oobforest.reporting.effects import class_in_focus
from oobforest.reporting.wording import Words
from oobforest.tasks.base import LABELS

_TOP = 6
_CELLS_AT_ONCE = 2**23  # of rows by columns by classes


def reasons_of(fitted: Fitted, rows: Array, words: Words) -> list[dict[str, Any] | None]:
    """None for a row with no jury, and for every row of a model that is not a forest."""
    ensemble, task = fitted.ensemble, fitted.ensemble.task
    if not isinstance(ensemble, Forest):
        return [None] * len(rows)
    focus, found = class_in_focus(task), []
    estimates = fitted.require_oob().estimates[rows]
    n_parts = min(len(rows), 1 + len(rows) * len(ensemble.names) * task.channels // _CELLS_AT_ONCE)
    for part in np.array_split(np.arange(len(rows)), n_parts):
        result = explain_juries(fitted, rows[part], shown=False)
        values = result.values.reshape(*result.values.shape[:2], -1)
        for own, base, estimate in zip(
            values, result.base.reshape(len(part), -1), estimates[part], strict=True
        ):
            channel, label = 0, None
            if LABELS in task.offers:
                channel = int(estimate.argmax()) if focus is None else focus
                label = task.stratum_names[channel]
            is_judged = not np.isnan(base[channel])
            found.append(_account(own[:, channel], base[channel], label, words) if is_judged else None)
    return found


def _account(effects: Array, base: float, label: Any, words: Words) -> dict[str, Any]:
    """From the base, through the largest effects and the sum of the others, to the prediction."""
    order = np.argsort(-abs(effects), stable=True)
    top = order[:_TOP][effects[order[:_TOP]] != 0]
    steps: list[tuple[int | None, float]] = [(int(column), effects[column]) for column in top]
    if rest := effects[order[_TOP:]].sum():
        steps.append((None, rest))
    largest, end = max((abs(effect) for _, effect in steps), default=1), base + effects.sum()
    if words.is_share:  # sums of effects carry rounding error
        base, end = np.clip(np.round([base, end], 9), 0, 1) + 0.0
    return {
        "measure": plain(words.measure(label)),
        "base": words.amount(base),
        "end": words.amount(end),
        "steps": [
            {"column": column, "text": _signed(effect, words), "size": round(effect / largest, 3)}
            for column, effect in steps
        ],
    }


def _signed(effect: float, words: Words) -> str:
    size = f"{100 * abs(effect):.1f}" if words.is_share else figure(abs(effect))
    return ("+" if effect > 0 else "−") + size
