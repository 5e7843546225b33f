"""Partial dependence: the mean prediction as one column is set to each of its values in turn."""

from typing import Any

import numpy as np

from oobforest.data.frames import with_donated
from oobforest.data.vectors import CATEGORY, DATE
from oobforest.display import style
from oobforest.ensemble.oob import OutOfBag
from oobforest.inspection.related import dense

_ROWS, _POINTS, _LEVELS, _CLASSES = 200, 15, 10, 5


def plot_dependence(oob: OutOfBag, column: int, target_name: str, ax: Any) -> bool:
    """False if the column has too few values to draw."""
    table, ensemble, schema = oob.training.table, oob.ensemble, oob.training.table.schema
    assert schema is not None
    pool = np.random.default_rng(0).permutation(oob.training.bags.present)[:3000]
    values, kind = dense(table.matrix(pool)[:, [column]])[:, 0], schema.kind(column)
    known = np.flatnonzero(~np.isnan(values))
    distinct, firsts, counts = np.unique(values[known], return_index=True, return_counts=True)
    if len(distinct) < 2:
        return False
    if kind == CATEGORY:
        chosen = np.sort(np.argsort(-counts, stable=True)[:_LEVELS])
    else:
        chosen = np.unique(np.searchsorted(np.cumsum(counts), np.linspace(0.02, 0.98, _POINTS) * len(known)))
    # Each point takes its value from a row that has it, which works for any kind of table.
    sample = pool[:_ROWS]
    size, points = len(sample) * len(chosen), np.arange(len(chosen))
    rows = table.take(np.concatenate([np.tile(sample, len(chosen)), pool[known[firsts[chosen]]]]))
    rows = with_donated(rows, [column], size + np.append(np.repeat(points, len(sample)), points))
    means = ensemble.estimates(ensemble.poll(rows))[:size].reshape(len(chosen), len(sample), -1).mean(axis=1)
    classes = getattr(ensemble.task, "classes", None)
    channels = (
        [means.shape[1] - 1] if ensemble.task.width == 1 else np.argsort(-np.ptp(means, axis=0))[:_CLASSES]
    )
    label = f"mean predicted {target_name}" if classes is None else "mean probability"
    labels: dict[str, Any] = {
        "title": schema.names[column][:40],
        "xlabel" if kind == CATEGORY else "ylabel": label[:40],
    }
    ax = style.axes(ax, **labels)
    for channel in sorted(channels):
        name = None if classes is None else " " + style.literal(classes[0][channel], 16)
        if kind == CATEGORY:
            ax.plot(means[:, channel], points, "o", color=f"C{channel % ensemble.task.width}", label=name)
            ax.set_ylim(len(points) - 0.5, -0.5)
            ax.set_yticks(
                points, [style.literal(schema.levels[column][int(level)], 20) for level in distinct[chosen]]
            )
            ax.grid(axis="y", color="#e4e6ea")
        else:
            ax.plot(
                distinct[chosen].astype("datetime64[s]") if kind == DATE else distinct[chosen],
                means[:, channel],
                ".-",
                color=f"C{channel % ensemble.task.width}",
                label=name,
            )
    if kind == DATE:
        ax.tick_params(axis="x", labelrotation=30)
    else:
        ax.locator_params(axis="x", nbins=4)
    if classes is not None:
        ax.figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return True
