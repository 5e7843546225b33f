"""`report`: everything about one model on one page."""

import base64
import html
import io
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from oobforest.auditing.audit import audit
from oobforest.auditing.findings import Audit
from oobforest.auditing.verdict import Verdict
from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_table, take_rows
from oobforest.display.text import figure, percent, plain
from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.unwrapping import unwrap
from oobforest.inspection.importance import importance
from oobforest.inspection.ranking import Importance
from oobforest.reporting.effects import plot_dependence
from oobforest.reporting.explorer import grid_of, worst_table
from oobforest.runtime.files import replacing
from oobforest.tasks.base import LABELS

_TOP_COLUMNS = 6


@dataclass(repr=False)
class Report:
    """A self-contained page, which needs no network. It shows values from about 150 training rows.

    Attributes:
        html: The page.
    """

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        with replacing(path) as file:
            file.write(self.html.encode())

    def __repr__(self) -> str:
        return f"A report of {len(self.html) // 1000:,} kB. Write it with .save('report.html')."

    def _repr_html_(self) -> str:
        style = "width:100%;height:720px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    groups: Any = None,
    time: Any = None,
    metric: Any = None,
) -> Report:
    """The page that `oobforest fit --report` writes.

    It is saved to `path` if one is given; the rest is as in `audit`.
    """
    findings, model = audit(model, X, y, groups=groups, time=time, metric=metric), unwrap(model)
    inner = model[-1] if hasattr(model, "steps") else model
    seen = X if inner is model else model[:-1].transform(X)
    oob, name = inner.oob_, str(getattr(y, "name", None) or "the target")
    if not oob.has_rows:
        oob.attach(seen, y)
    ranking, numbers = importance(inner, random_state=0), np.arange(len(oob.covered))
    page = Contents(
        oob,
        Verdict.of(oob, metric, findings),
        findings,
        ranking,
        name,
        lambda rows: take_rows(as_table(seen), rows),
        numbers,
    ).render()
    if path is not None:
        page.save(path)
    return page


@dataclass
class Contents:
    oob: OutOfBag
    verdict: Verdict
    audit: Audit
    importance: Importance
    target_name: str
    take: Callable[[Array], Any]  # some training rows, as the model was given them
    row_numbers: Array  # what the page calls each row
    notes: list[str] = field(default_factory=list)

    def render(self) -> Report:
        oob, ranking = self.oob, self.importance
        top = ranking.order[:_TOP_COLUMNS].tolist() if oob.training.table.schema else []
        kinds = ["residuals"] if LABELS not in oob.ensemble.task.offers else ["confusion", "reliability"]
        bars = 1.4 + 0.3 * min(len(ranking.names), 15)
        pictures = {
            "curve": _picture(oob.curve(self.verdict.metric).plot, 5.6, 3.4),
            "importance": _picture(
                lambda ax: ranking.plot(ax, top=15, beside_impurity=ranking.impurity is not None), 5.6, bars
            ),
            "dependence": {
                ranking.names[c]: _picture(partial(plot_dependence, oob, c, self.target_name), 3.9, 2.9)
                for c in top
            },
            "errors": {kind: _picture(partial(oob.plot, kind=kind), 5.2, 4.2) for kind in kinds},
        }
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("oobforest.reporting"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
        )
        templates.filters |= {"figure": figure, "percent": percent, "plain": plain}
        return Report(
            templates.get_template("report.html").render(
                page=self,
                pictures=pictures,
                ranking=[
                    [cells[place] for cells in ranking._columns().values()] for place in ranking.order[:15]
                ],
                worst_columns=[ranking.names[column] for column in top[:4]],
                worst=worst_table(oob, self.take, top[:4], self.row_numbers),
                grid=grid_of(oob, self.row_numbers),
            )
        )


def _picture(draw: Callable[[Any], Any], width: float, height: float) -> str | None:
    """As the address of an image, in which nothing can run.

    The browser sets the text, so any script is legible.
    """
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "oobforest", "font.size": 10}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas, image = Figure((width, height), layout="constrained"), io.BytesIO()
        if draw(canvas.subplots()) is False:
            return None
        canvas.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
