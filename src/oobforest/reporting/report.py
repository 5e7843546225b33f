"""`report`: everything about one model on one page."""

import html
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import jinja2
import numpy as np

from oobforest.auditing.audit import audit
from oobforest.auditing.findings import Audit
from oobforest.auditing.verdict import Verdict
from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_table, take_rows
from oobforest.display.metric_names import metric_meaning, metric_name
from oobforest.display.text import figure, percent, plain
from oobforest.estimators.base import fitted_of
from oobforest.estimators.unwrapping import take_apart
from oobforest.inspection.ranking import Importance
from oobforest.inspection.sampled import on_sample, rank_columns
from oobforest.reporting import errors
from oobforest.reporting.confusion import Confusion
from oobforest.reporting.effects import effect_charts
from oobforest.reporting.ranking import ranking_lines
from oobforest.reporting.rows import row_data
from oobforest.reporting.survival import survival_chart
from oobforest.reporting.wording import Words, brief, counted
from oobforest.runtime.files import replacing
from oobforest.tasks.base import LABELS, NUMBERS, PROBABILITIES, SURVIVAL

_EFFECTS = 6


@dataclass(repr=False)
class Report:
    """A self-contained page, which needs no network. It shows every value of up to 150 training rows.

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
    findings, parts = audit(model, X, y, groups=groups, time=time, metric=metric), take_apart(model)
    seen, oob = parts.transform(X), parts.model.oob_
    if not oob.has_rows:
        oob.attach(seen, y)
    unnamed = "the time to the event" if SURVIVAL in oob.task.offers else "the target"
    page = Contents(
        parts.model,
        Verdict.of(oob, metric, findings),
        findings,
        replace(rank_columns(parts.model, 0), names=parts.names()),
        str(getattr(y, "name", None) or unnamed),
        partial(take_rows, as_table(seen)),
        np.arange(len(oob.covered)),
        ["Rows are numbered by position, from 0."],
    ).render()
    if path is not None:
        page.save(path)
    return page


@dataclass
class Contents:
    model: Any  # a forest or a bagging model that has its training rows
    verdict: Verdict
    audit: Audit
    importance: Importance
    target_name: str
    take: Callable[[Array], Any]  # some training rows as the model was given them, perhaps with more columns
    row_numbers: Array  # what the page calls each row
    notes: list[str] = field(default_factory=list)
    source: str | None = None  # the name of the file

    def render(self) -> Report:
        oob, ranking = self.model.oob_, self.importance
        words, offers = Words.of(oob, self.target_name), oob.task.offers
        observed, judged = oob.observed, oob.judged
        top = {int(column): ranking.names[column] for column in ranking.order[:_EFFECTS]}
        loss = oob.score(ranking.metric)
        page = _templates().get_template("report.html")
        return Report(
            page.render(
                page=self,
                oob=oob,
                verdict=self.verdict,
                words=words,
                loss=loss,
                ranking=ranking_lines(ranking, loss),
                effects=effect_charts(self.model, top, words),
                confusion=Confusion.of(observed, judged) if LABELS in offers else None,
                reliability=errors.reliability_chart(observed, judged, words)
                if PROBABILITIES in offers
                else None,
                sizes=errors.error_sizes(observed, judged) if NUMBERS in offers else None,
                scatter=errors.scatter_chart(observed, judged, words) if NUMBERS in offers else None,
                survival=survival_chart(observed, judged, words) if SURVIVAL in offers else None,
                growth=errors.growth_chart(oob, on_sample(self.model).oob_, self.verdict.metric, words),
                tuning=getattr(self.model, "summary_", None),
                data=row_data(fitted_of(self.model), self.take, self.row_numbers, ranking, words),
            )
        )


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("oobforest.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (figure, percent, plain, brief, counted, metric_name, metric_meaning)
    templates.filters |= {helper.__name__: helper for helper in helpers}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
