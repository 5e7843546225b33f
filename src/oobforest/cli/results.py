"""What `oobforest fit` found, as text and as JSON."""

import dataclasses
import json
import shutil
import textwrap
from dataclasses import dataclass
from typing import Any

from oobforest.auditing.comparison import Comparison
from oobforest.auditing.findings import Audit
from oobforest.auditing.verdict import Verdict
from oobforest.cli.study import Study
from oobforest.display.text import figure, percent, plain
from oobforest.estimators.base import fitted_of
from oobforest.inspection.ranking import Importance

_TOP = 8


@dataclass
class Results:
    model: Any
    verdict: Verdict
    audit: Audit
    importance: Importance
    tuning: dict[str, Any] | None
    positive: Any  # of two classes, the one that metrics are about


def as_text(study: Study, results: Results) -> str:
    verdict, ranking = results.verdict, results.importance
    width = min(shutil.get_terminal_size((100, 40)).columns, 120)

    def wrapped(*lines: str) -> list[str]:
        return [
            textwrap.fill(plain(line), width, subsequent_indent="  ", break_on_hyphens=False)
            for line in lines
        ]

    paragraphs = [
        wrapped(*study.notes),
        wrapped(*_scores(study, results), verdict.headline),
        Comparison(verdict.name, verdict.comparison).table_lines() if verdict.comparison else [],
        # Never wrapped, so that it can be pasted.
        [] if verdict.command is None else ["Next, run", f"  {plain(verdict.command)}"],
        ["Findings" if results.audit.findings else "Findings: none"]
        + [finding.wrapped(width) for finding in results.audit],
        [f"Top features, by {ranking.measure} when each is shuffled", *ranking.table_lines()[: _TOP + 1]],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _scores(study: Study, results: Results) -> list[str]:
    verdict, oob, lines = results.verdict, results.model.oob_, []
    if verdict.forward is not None:
        lines.append(f"Forward {verdict.name}: {figure(verdict.forward.score)}, trained on the past alone")
    interval = f"95% interval {figure(verdict.low)} to {figure(verdict.high)}"
    lines.append(f"Out-of-bag {verdict.name}: {figure(verdict.score)} ({interval})")
    lines.append(f"Baseline: {figure(verdict.baseline)}, by {verdict.trivial}")
    if verdict.error is not None:
        lines.append(
            f"Mean error: {figure(verdict.error)}; the baseline's is {figure(verdict.baseline_error)}"
        )
    lines.append(
        f"Coverage: {percent(oob.coverage)} of {len(study.y):,} rows, "
        f"with {len(oob.ensemble):,} trees. Held out: {oob.held_out}"
    )
    return lines


def as_json(study: Study, results: Results) -> str:
    verdict, ranking, oob = results.verdict, results.importance, results.model.oob_
    schema = oob.ensemble.schema
    forecast = next((finding.scores for finding in results.audit if "forward" in finding.scores), {})
    content = {
        "task": study.task,
        "target": study.y.name,
        "positive": results.positive,
        "rows": len(study.y),
        "features": {name: schema.kind(column) for column, name in enumerate(schema.names)},
        "metric": verdict.metric.name,
        "score": verdict.score,
        "interval": [verdict.low, verdict.high],
        "baseline": verdict.baseline,
        "mean_error": verdict.error,
        "baseline_mean_error": verdict.baseline_error,
        "forward_score": forecast.get("forward"),
        "last_value_score": forecast.get("last_value"),
        "verdict": verdict.headline,
        "comparison": [dataclasses.asdict(side) for side in verdict.comparison],
        "command": verdict.command,
        "coverage": oob.coverage,
        "held_out": oob.held_out,
        "trees": len(oob.ensemble),
        "model": "auto" if hasattr(results.model, "summary_") else "forest",
        "choices": fitted_of(results.model).choices,
        "tuning": results.tuning,
        "importance_metric": ranking.metric,
        "importance": {ranking.names[place]: ranking.values[place] for place in ranking.order},
        "findings": [dataclasses.asdict(finding) for finding in results.audit],
        "notes": study.notes,
    }
    # JSON has no NaN or infinity.
    text = json.dumps(content, default=lambda number: number.item())
    return json.dumps(json.loads(text, parse_constant=lambda _: None), indent=2)
