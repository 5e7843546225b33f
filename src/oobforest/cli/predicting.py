"""`oobforest predict`."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from oobforest.cli.answers import Answers
from oobforest.cli.training_rows import TrainingRows
from oobforest.cli.writing import as_csv
from oobforest.data.errors import listing
from oobforest.display.text import plain
from oobforest.reading.columns import check_finite
from oobforest.reading.headers import LINE
from oobforest.reading.new_rows import NewRows
from oobforest.reading.options import FileOptions
from oobforest.reading.sources import open_source
from oobforest.runtime.files import replacing, sending


def predict_file(answers: Answers, options: FileOptions, out: Path | None) -> None:
    schema, on_terminal = answers.schema, sys.stdout.isatty() if out is None else out.is_char_device()
    unseen: Counter[str] = Counter()
    rows, empty, training_rows = 0, 0, TrainingRows(answers.habits)
    with (
        open_source(options, schema.names, answers.habits.get("encoding")) as source,
        sending(sys.stdout.buffer, "standard output") if out is None else replacing(out) as file,
    ):
        for batch in NewRows(source, options, schema, answers.habits):
            check_finite(batch)
            X = pl.DataFrame([column for column in batch if column.name != LINE])
            matrix = schema.encode(X)
            training_rows.see(matrix)
            unseen += {
                schema.names[c]: int(np.isnan(matrix[:, c]).sum()) - X[:, c].null_count()
                for c in schema.levels
            }
            file.write(as_csv(answers.columns(matrix), on_terminal, header=not rows))
            rows += len(batch)
            empty += int(np.isnan(matrix[np.isnan(matrix[:, 0])]).all(axis=1).sum())
        if not rows:
            raise ValueError("The file has a header but no rows.")
    for note in [
        *source.notes,
        f"Predicted {rows:,} row(s), read as {source.description}.",
        *training_rows.notes(),
    ]:
        print(plain(note), file=sys.stderr)
    if empty:
        print(f"{empty:,} row(s) hold no value that the model knows, but keep their place.", file=sys.stderr)
    if unseen:
        where = plain(listing(list(unseen)))
        print(
            f"{unseen.total():,} cell(s) in {where} hold levels that the model never saw, "
            "and count as missing.",
            file=sys.stderr,
        )
