"""`oobforest predict`."""

import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oobforest.cli.options import FileOptions
from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.estimators.saved import Saved, read_saved
from oobforest.oob.results import plain
from oobforest.oob.uncertainty import check_level
from oobforest.storage.columns import Reading
from oobforest.storage.files import replacing
from oobforest.storage.grids import LINE
from oobforest.storage.reading import check_finite, read_like
from oobforest.storage.sources import open_source

_USUAL_LEVEL = 0.9


def predict_file(model_file: str, options: FileOptions, out: Path | None, level: float | None) -> None:
    if level is not None:
        check_level(level)
    with read_saved(model_file) as saved:
        schema, habits = saved.forest.schema, saved.notes or {}
        saved.forest.n_jobs = saved.parameters.get("n_jobs")
    reading = Reading.told_by(habits.get("missing", []) + options.missing, options.decimal, options.dates)
    reading.usual = dict(habits.get("usual", {}))
    unseen: Counter[str] = Counter()
    rows = 0
    with (
        open_source(options.file, schema.names, options.sheet) as source,
        nullcontext(sys.stdout.buffer) if out is None else replacing(out) as file,
    ):
        for batch in read_like(source, reading, schema):
            check_finite(batch)
            X = pl.DataFrame([column for column in batch if column.name != LINE])
            matrix = schema.encode(X)
            unseen += {
                schema.names[c]: int(np.isnan(matrix[:, c]).sum()) - X[:, c].null_count()
                for c in schema.levels
            }
            table = pl.DataFrame(_answers(saved, matrix, level))
            file.write(
                table.with_columns(_as_text(column, file.isatty()) for column in table)
                .write_csv(include_header=not rows)
                .encode()
            )
            rows += len(batch)
        if not rows:
            raise ValueError("The file has a header but no rows.")
    for note in [*source.notes, f"Predicted {rows:,} row(s), read as {source.description}."]:
        print(plain(note), file=sys.stderr)
    if unseen:
        where = plain(listing(list(unseen)))
        print(
            f"{unseen.total():,} cell(s) in {where} hold levels that the model never saw, "
            "and count as missing.",
            file=sys.stderr,
        )


def _answers(saved: Saved, matrix: Array, level: float | None) -> dict[str, Any]:
    forest, target = saved.forest, saved.forest.target
    conformal = None if saved.summary is None else saved.summary.conformal
    if level is not None and conformal is None:
        raise ValueError("--level needs a model with out-of-bag rows and one output.")
    if target.classes is None and conformal is not None and (level is not None or conformal.n_rows >= 9):
        predictions, bounds = conformal.intervals(
            forest, matrix, level or _USUAL_LEVEL, saved.parameters["criterion"]
        )
        return {"prediction": predictions, "low": bounds[:, 0], "high": bounds[:, 1]}
    estimates = forest.estimates(forest.poll(matrix))
    predictions = target.predictions(estimates)
    if target.outputs > 1:
        return {f"prediction_{output}": column.tolist() for output, column in enumerate(predictions.T)}
    answers: dict[str, Any] = {"prediction": predictions.tolist()}
    if target.classes is not None:
        labels = target.classes[0].astype(str)
        answers |= {
            f"probability_{plain(label)}": chances for label, chances in zip(labels, estimates.T, strict=True)
        }
        if level is not None and conformal is not None:
            answers["set"] = ["|".join(labels[chosen]) for chosen in conformal.sets(estimates, level)]
    return answers


def _as_text(column: pl.Series, on_terminal: bool) -> pl.Series:
    """A spreadsheet would run a label such as =1+1. An apostrophe before it keeps it text."""
    if column.dtype != pl.String:
        return column
    column = pl.Series(column.name, map(plain, column)) if on_terminal else column
    formula = (
        column.str.contains(r"(?s)^\s*[=+\-@].|^[\t\r]") & column.cast(pl.Float64, strict=False).is_null()
    )
    return ("'" + column).zip_with(formula, column).alias(column.name)
