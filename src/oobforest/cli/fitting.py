"""`oobforest fit`."""

import dataclasses
import sys
from pathlib import Path

import polars as pl
import typer

from oobforest.auditing.audit import audit
from oobforest.auditing.findings import Audit
from oobforest.auditing.verdict import Verdict
from oobforest.cli import training_rows
from oobforest.cli.models import fit_model
from oobforest.cli.next_command import next_command
from oobforest.cli.oob_table import oob_table
from oobforest.cli.options import Settings
from oobforest.cli.positive import choose_positive
from oobforest.cli.results import Results, as_json, as_text
from oobforest.cli.study import Study
from oobforest.cli.writing import as_csv
from oobforest.display.text import figure, plain
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.inspection.sampled import on_sample, rank_columns
from oobforest.runtime.files import replacing
from oobforest.runtime.progress import progress

_LONG_WORK = 10**6  # cells; above this, progress is shown in logs too


def _shows_progress(study: Study) -> bool:
    return sys.stderr.isatty() or study.X.height * study.X.width > _LONG_WORK


def run(study: Study, settings: Settings, context: typer.Context | None = None) -> Results:
    shown, label, metric = _shows_progress(study), choose_positive(study, settings.positive), settings.metric
    model, tuning = fit_model(study, settings, label, shown)
    # A column that was set aside may be the one that orders a series.
    findings = audit(model, study.X.hstack(study.aside), study.target, metric=metric).findings
    findings_in_all = Audit(study.findings + findings)
    verdict = Verdict.of(model.oob_, metric, findings_in_all)
    verdict.command = None if context is None else next_command(context, findings_in_all.remedy)
    with progress("Ranking", None, shown) as advance:
        ranking = rank_columns(model, settings.seed)
        advance(1)
    model.verbose = 0
    return Results(model, verdict, findings_in_all, ranking, tuning, label)


def deliver(
    study: Study,
    results: Results,
    in_json: bool,
    report: Path | None,
    model_file: Path | None,
    predictions: Path | None = None,
) -> None:
    print(as_json(study, results) if in_json else as_text(study, results), flush=True)
    if model_file is not None:
        _save(study, results, model_file)
        print(f"Saved the model to {plain(model_file)}", file=sys.stderr)
    if predictions is not None:
        table = oob_table(results.model.oob_, study.lines.to_numpy())
        with replacing(predictions) as file:
            file.write(as_csv(table, predictions.is_char_device()))
        print(f"Wrote the out-of-bag predictions to {plain(predictions)}", file=sys.stderr)
    if report is not None:
        _report(study, results, report)
        print(f"Wrote the report to {plain(report)}", file=sys.stderr)


def _save(study: Study, results: Results, path: Path) -> None:
    fitted, verdict = fitted_of(results.model), results.verdict
    expected = f"Out of bag, its {verdict.name} is {figure(verdict.score)}."
    if results.audit.pressing:
        expected += f" {verdict.headline}"
    # What a loaded model gives as feature_importances_.
    results.model.oob_.importances = on_sample(results.model).oob_.importances
    habits = study.habits | training_rows.record(fitted.ensemble.schema.encode(study.X), expected)
    with_fitted(results.model, dataclasses.replace(fitted, habits=habits)).save(path)


def _report(study: Study, results: Results, path: Path) -> None:
    from oobforest.reporting.report import Contents

    # A row is shown with its identifiers, its group and its time, though they are no features.
    others = [column for column in (*study.aside, study.groups, study.time) if column is not None]
    labels = {column.name: column for column in others if column.name not in study.X.columns}
    table = pl.DataFrame([*labels.values(), *study.X])
    Contents(
        results.model,
        results.verdict,
        results.audit,
        results.importance,
        study.y.name,
        lambda rows: table[rows],
        study.lines.to_numpy(),
        [*study.notes[1:], "Rows are numbered as in the file."],
        study.source,
    ).render().save(path)
