"""Arguments. The work is imported only when it is run, so that help is quick."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import oobforest
from oobforest.cli.options import Questions, Roles, Settings, check_outputs
from oobforest.reading.options import FileOptions

app = typer.Typer(
    help="Random forests whose out-of-bag numbers can be believed.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

File = Annotated[
    str, Argument(metavar="FILE", help="CSV, TSV, xlsx or Parquet, perhaps gzipped; - for standard input.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="A further word that means a gap. Repeatable.")
]
Decimal = Annotated[
    Literal["point", "comma"] | None, Option(help="The decimal mark, if the file leaves it open.")
]
Dates = Annotated[
    Literal["dmy", "mdy"] | None, Option(help="Day or month first, if the file leaves it open.")
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Such as windows-1250. Not needed for UTF-8, UTF-16 or Windows-1252."),
]
Separator = Annotated[
    str | None,
    Option(metavar="CHAR", help="What parts the cells, such as ';' or tab, if it is found wrongly."),
]


def _show_version(asked: bool) -> None:
    if asked:
        print(oobforest.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


@contextmanager
def _kindly() -> Iterator[None]:
    """A user's mistake gets a sentence, not a traceback."""
    from oobforest.display.text import plain

    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"Warning: {plain(message)}", file=sys.stderr
            )
            yield
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError) as error:
        message = str(error) or "There is not enough memory."
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        print(f"Error: {plain(message)}", file=sys.stderr)
        raise typer.Exit(1) from error


@contextmanager
def _importing() -> Iterator[None]:
    """Modules last as long as the process, so looking for garbage among them is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@app.command()
def fit(
    context: typer.Context,
    file: File,
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    event: Annotated[
        str | None,
        Option(metavar="COL", help="For survival: whether the target, a length of time, ended in the event."),
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL", help="Each row's patient, customer or other entity. The score is for new ones."
        ),
    ] = None,
    time: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Each row's date or time, or row for the file's order. The score is for unseen periods.",
        ),
    ] = None,
    drop: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeatable.")] = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="COL", help="Use an identifier, or the group or time column, as a feature. Repeatable."
        ),
    ] = None,
    category: Annotated[
        list[str] | None, Option(metavar="COL", help="Read a column as categories. Repeatable.")
    ] = None,
    task: Annotated[
        Literal["classification", "regression"] | None, Option(help="By default, chosen from the target.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="M", help="Such as roc_auc, f1 or rmse. By default, accuracy or r2.")
    ] = None,
    positive: Annotated[
        str | None,
        Option(
            metavar="LABEL",
            help="Of two classes, the one that metrics are about; by default the rarer. "
            "With --event, the value that means the event.",
        ),
    ] = None,
    model: Annotated[
        Literal["auto", "forest"] | None,
        Option(help="auto, the default, tunes itself out of bag. forest is a plain random forest."),
    ] = None,
    trees: Annotated[
        str | None,
        Option(metavar="N", help="A plain forest of this many trees; auto grows until it settles."),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="A plain forest, with a search of its leaf size and features per split.")
    ] = False,
    calibrate: Annotated[bool, Option("--calibrate", help="A plain forest of classes, calibrated.")] = False,
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same model.")] = 0,
    report: Annotated[
        Path | None, Option(metavar="OUT.html", help="Write a report that works offline.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Write the model, for oobforest predict.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write each row's out-of-bag prediction.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the results as one JSON object.")] = False,
    sheet: Sheet = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
    separator: Separator = None,
) -> None:
    """Fit a forest to a table, and audit its score."""
    with _kindly():
        with _importing():
            from oobforest.cli import fitting
            from oobforest.cli.study import prepare

        settings = Settings(model, metric, trees, tune, calibrate, seed, None if event else positive)
        check_outputs([file], [report, save, predictions])
        roles = Roles(target, group, time, drop or [], keep or [], category or [], task, event, positive)
        study = prepare(FileOptions(file, sheet, missing or [], decimal, dates, encoding, separator), roles)
        results = fitting.run(study, settings, context)
        study.record_spellings(results.model)
        fitting.deliver(study, results, json, report, save, predictions)


@app.command()
def predict(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A file from oobforest fit --save, or from model.save.")
    ],
    file: File,
    out: Annotated[Path | None, Option(metavar="OUT.csv", help="By default, standard output.")] = None,
    level: Annotated[
        float | None, Option(help="The coverage of intervals (0.9 by default). A classifier then adds sets.")
    ] = None,
    quantiles: Annotated[
        str | None, Option(metavar="0.1,0.9", help="For numbers: add these quantiles of the target.")
    ] = None,
    at: Annotated[
        str | None, Option(metavar="365,730", help="For survival: add the chance of surviving these times.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="P", min=0, max=1, help="For two classes: say the positive one from this probability up."
        ),
    ] = None,
    reasons: Annotated[
        int | None, Option(metavar="N", min=1, help="Add the N columns that move each prediction most.")
    ] = None,
    sheet: Sheet = None,
    missing: Missing = None,
    decimal: Decimal = None,
    dates: Dates = None,
    encoding: Encoding = None,
    separator: Separator = None,
) -> None:
    """Predict each row of a table, with probabilities or intervals."""
    with _kindly():
        with _importing():
            from oobforest.cli.answers import Answers
            from oobforest.cli.predicting import predict_file

        check_outputs([model, file], [out])
        predict_file(
            Answers(model, Questions(level, quantiles, at, threshold, reasons)),
            FileOptions(file, sheet, missing or [], decimal, dates, encoding, separator),
            out,
        )
