"""`oobforest fit`."""

import dataclasses
import json
import shutil
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oobforest.auditing.audit import audit
from oobforest.auditing.findings import Audit
from oobforest.auditing.verdict import Verdict
from oobforest.cli.study import Study
from oobforest.decisions.calibration import calibrate
from oobforest.display.text import figure, percent, plain
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.estimators.forests import RandomForestClassifier, RandomForestRegressor
from oobforest.inspection.importance import importance
from oobforest.inspection.ranking import Importance
from oobforest.metrics.lookup import find_metric
from oobforest.runtime.progress import progress
from oobforest.selection.search import OOBSearch
from oobforest.tasks.classification import Classification
from oobforest.tasks.regression import Regression

_GRID = {"max_features": ["sqrt", 0.33, 0.66, 1.0], "min_samples_leaf": [1, 3, 10, 30]}
_LONG_WORK = 10**6  # cells; above this, progress is shown in logs too
_TOP = 8


@dataclass
class Results:
    model: Any
    verdict: Verdict
    audit: Audit
    importance: Importance
    tuning: dict[str, Any] | None


def _shows_progress(study: Study) -> bool:
    return sys.stderr.isatty() or study.X.height * study.X.width > _LONG_WORK


def run(
    study: Study, metric: str | None, trees: int | str, tune: bool, calibrated: bool, seed: int
) -> Results:
    classify, shown, tuning = study.task == "classification", _shows_progress(study), None
    find_metric(
        metric, Classification if classify else Regression
    )  # a mistyped name should not wait for the fit
    if calibrated and not classify:
        raise ValueError("--calibrate is for classification.")
    model: Any = (RandomForestClassifier if classify else RandomForestRegressor)(
        trees, random_state=seed, verbose=int(shown)
    )
    if tune:
        search = OOBSearch(model, _GRID, metric=metric).fit(
            study.X, study.y, groups=study.groups, time=study.time
        )
        model = search.best_estimator_
        tuning = {
            "params": search.best_params_,
            "metric": search.results_.metric,
            "honest_score": search.honest_score_,
        }
        chosen = ", ".join(f"{name}={value}" for name, value in search.best_params_.items())
        study.notes.append(
            f"Tuned to {chosen}. "
            f"Without the luck of being picked, its {tuning['metric']} is {figure(search.honest_score_)}."
        )
    else:
        model.fit(study.X, study.y, groups=study.groups, time=study.time)
    if calibrated:
        model = calibrate(model)
        study.notes.append(f"{model.calibration_._headline()[0]}.")
    findings = Audit(study.findings + audit(model, study.X, study.y, metric=metric).findings)
    with progress("Ranking", None, shown) as advance:
        ranking = importance(model, n_repeats=3 if study.X.height < 50_000 else 1, random_state=seed)
        advance(1)
    model.verbose = 0
    return Results(model, Verdict.of(model.oob_, metric, findings), findings, ranking, tuning)


def deliver(
    study: Study, results: Results, as_json: bool, report: Path | None, model_file: Path | None
) -> None:
    print(_json(study, results) if as_json else _text(study, results), flush=True)
    if model_file is not None:
        fitted = dataclasses.replace(fitted_of(results.model), habits=study.habits)
        with_fitted(results.model, fitted).save(model_file)
        print(f"Saved the model to {plain(model_file)}", file=sys.stderr)
    if report is not None:
        from oobforest.reporting.report import Contents

        notes = [*study.notes[1:], "Rows are numbered as in the file."]
        Contents(
            results.model.oob_,
            results.verdict,
            results.audit,
            results.importance,
            study.y.name,
            lambda rows: study.X[rows],
            study.lines.to_numpy(),
            notes,
        ).render().save(report)
        print(f"Wrote the report to {plain(report)}", file=sys.stderr)


def _text(study: Study, results: Results) -> str:
    verdict, oob = results.verdict, results.model.oob_
    width = min(shutil.get_terminal_size((100, 40)).columns, 120)

    def wrapped(*lines: str) -> list[str]:
        return [
            textwrap.fill(plain(line), width, subsequent_indent="  ", break_on_hyphens=False)
            for line in lines
        ]

    ranking = results.importance
    lines = [
        *wrapped(*study.notes),
        "",
        *wrapped(
            f"Out-of-bag {verdict.name}: "
            f"{figure(verdict.score)} (95% interval {figure(verdict.low)} to {figure(verdict.high)})",
            f"Baseline: {figure(verdict.baseline)}, by {verdict.trivial}",
            f"Coverage: {percent(oob.coverage)} of {len(study.y):,} rows, "
            f"with {len(oob.ensemble):,} trees. Held out: {oob.held_out}",
            verdict.headline,
        ),
        "",
        "Findings" if results.audit.findings else "Findings: none",
        *(finding.wrapped(width) for finding in results.audit),
        "",
        f"Top features, by {ranking.measure} when each is shuffled",
        *ranking.table_lines()[: _TOP + 1],
    ]
    return "\n".join(lines)


def _json(study: Study, results: Results) -> str:
    verdict, ranking = results.verdict, results.importance
    oob, schema = results.model.oob_, results.model.oob_.ensemble.schema
    content = {
        "task": study.task,
        "target": study.y.name,
        "rows": len(study.y),
        "features": {name: schema.kind(column) for column, name in enumerate(schema.names)},
        "metric": verdict.metric.name,
        "score": verdict.score,
        "interval": [verdict.low, verdict.high],
        "baseline": verdict.baseline,
        "forward_score": next((f.scores["forward"] for f in results.audit if "forward" in f.scores), None),
        "coverage": oob.coverage,
        "held_out": oob.held_out,
        "trees": len(oob.ensemble),
        "tuning": results.tuning,
        "importance_metric": ranking.metric,
        "importance": {ranking.names[place]: ranking.values[place] for place in ranking.order},
        "findings": [dataclasses.asdict(finding) for finding in results.audit],
        "notes": study.notes,
    }
    # JSON has no NaN or infinity.
    return json.dumps(
        json.loads(json.dumps(content, default=lambda number: number.item()), parse_constant=lambda _: None),
        indent=2,
    )
