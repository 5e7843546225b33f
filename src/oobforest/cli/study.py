"""From a file and the roles of its columns to features and a target."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from oobforest.auditing.findings import Finding
from oobforest.auditing.naming import identifier_reason
from oobforest.cli.options import Roles
from oobforest.cli.survival import describe_events, read_event, suggest_event
from oobforest.data.errors import listing
from oobforest.data.spelling import Spelling
from oobforest.data.vectors import read_vector
from oobforest.estimators.base import fitted_of
from oobforest.reading.categories import as_text
from oobforest.reading.columns import check_finite
from oobforest.reading.headers import LINE
from oobforest.reading.names import find_name, match_name
from oobforest.reading.options import FileOptions
from oobforest.reading.sources import open_source
from oobforest.reading.training import TrainingFile

_FILE_ORDER = "row"  # as --time, unless a column has this name
_MOST_CODED_CLASSES = 12


@dataclass
class Study:
    X: pl.DataFrame
    y: pl.Series
    groups: pl.Series | None
    time: pl.Series | None
    lines: pl.Series
    task: str
    notes: list[str]
    findings: list[Finding]
    habits: dict[str, Any]  # of the file, for reading later ones
    aside: pl.DataFrame  # the columns that look like identifiers
    spellings: dict[str, Spelling]
    source: str  # the file's name, without its folder
    event: pl.Series | None = None  # for survival, where y is the time

    @property
    def target(self) -> Any:
        """What the model is fitted on."""
        return self.y if self.event is None else pl.DataFrame({"event": self.event, "time": self.y})

    def record_spellings(self, model: Any) -> None:
        """The model was given numbers and dates, so it must be told how the file wrote them."""
        schema = fitted_of(model).ensemble.schema
        for column, name in enumerate(schema.names):
            if name in self.spellings:
                schema.spellings[column] = self.spellings[name]


def prepare(options: FileOptions, roles: Roles) -> Study:
    with open_source(options, [roles.target]) as source:
        target = find_name(roles.target, source, "--target")
        by_row = roles.time == _FILE_ORDER and not match_name(_FILE_ORDER, source)
        group = roles.group and find_name(roles.group, source, "--group")
        time = None if by_row else roles.time and find_name(roles.time, source, "--time")
        event = roles.event and find_name(roles.event, source, "--event")
        drop, keep, category = (
            [find_name(name, source, f"--{role}") for name in getattr(roles, role)]
            for role in ("drop", "keep", "category")
        )
        _check_roles(target, event, [group, time, *drop, *keep])
        if both := [name for name in keep if name in drop]:
            raise ValueError(f"{listing(both)} is given to both --drop and --keep.")
        labels = [group] if group and group not in (time, *keep) else []
        reading = TrainingFile(source, options, target, time, category, labels)
        frame = reading.read(set(drop) - {group, time})
    notes = [
        f"Read {options.name} as {source.description}: {len(frame):,} rows, {len(source.columns):,} columns.",
        *source.notes,
        *reading.notes,
    ]
    frame = frame.with_columns(pl.selectors.float().fill_nan(None))
    for name in filter(None, (target, event)):
        if unlabelled := frame[name].null_count():
            notes.append(f"Set aside {unlabelled:,} row(s) with no {name!r}: empty, NA or the like.")
            frame = frame.filter(frame[name].is_not_null())
    _check_cells(frame, target, [name for name in (group, time) if name])
    if event:
        task, y, seen = "survival", frame[target], read_event(frame, target, event, roles.positive)
        notes.append(describe_events(frame[event], seen, roles.positive))
    else:
        (task, y, why), seen = _choose_task(frame[target], roles.task), None
        notes += [f"Task: {task}, {why}.", *suggest_event(frame, target)]
    taken = (LINE, target, event, group, time, *drop)
    features = [name for name in frame.columns if name in keep or name not in taken]
    if empty := [name for name in features if frame[name].count() == 0]:
        notes.append(f"Set aside {listing(empty)}, with no values.")
        features = [name for name in features if name not in empty]
    if time and frame[time].dtype == pl.String:
        raise ValueError(
            "--time needs dates such as 2020-12-31, or numbers, "
            f"but {time!r} holds text such as {frame[time][0]!r}."
        )
    findings = _identifiers(frame, [name for name in features if name not in keep])
    features = [name for name in features if not any(name in finding.columns for finding in findings)]
    if not features:
        names = listing([finding.columns[0] for finding in findings])
        way_out = f"Set aside as identifiers: {names}; --keep restores one." if findings else ""
        raise ValueError(f"No column is left to predict from. {way_out or 'Add one beside the target.'}")
    times = frame[LINE].alias(_FILE_ORDER) if by_row else frame[time] if time else None
    X = pl.DataFrame([_declared(frame[name]) for name in features])
    return Study(
        X,
        y,
        frame[group] if group else None,
        times,
        frame[LINE],
        task,
        notes,
        findings,
        reading.habits,
        pl.DataFrame([_declared(frame[finding.columns[0]]) for finding in findings]),
        reading.spellings,
        Path(options.name).name,
        seen,
    )


def _check_roles(target: str, event: str | None, others: list[str | None]) -> None:
    if event == target:
        raise ValueError(
            f"{target!r} is given to both --target and --event. For survival, --target is the length of time."
        )
    for name, role in ((target, "target"), (event, "event")):
        if name and name in others:
            raise ValueError(
                f"{name!r} is the {role}, so it cannot also be given to --group, --time, --drop or --keep."
            )


def _declared(column: pl.Series) -> pl.Series:
    """Text that is still text has been typed as a category, and must not be typed again."""
    return column.cast(pl.Categorical) if column.dtype == pl.String else column


def _check_cells(frame: pl.DataFrame, target: str, complete: list[str]) -> None:
    """Errors here can name the row of the file."""
    if frame[target].n_unique() < 2:
        raise ValueError(
            f"The target {target!r} has {'only one value' if len(frame) else 'no values'}, "
            "so there is nothing to predict. Choose another with --target."
        )
    for column in map(frame.get_column, complete):
        if column.null_count():
            raise ValueError(
                f"Column {column.name!r} is missing in {column.null_count():,} row(s), "
                f"first in row {frame[LINE].filter(column.is_null())[0]}. "
                "Every row needs its group and time: fill those in, or remove those rows."
            )
    check_finite(frame)


def _choose_task(y: pl.Series, asked: str | None) -> tuple[str, pl.Series, str]:
    count, is_number = y.n_unique(), y.dtype.is_numeric()
    whole = is_number and bool((y.cast(pl.Float64) % 1 == 0).all()) and bool((y.abs() < 2**53).all())
    if y.dtype.is_temporal():
        raise ValueError(f"The target {y.name!r} holds dates or times. Turn them into numbers, such as days.")
    coded = (count == 2 and (whole or len(y) > 5)) or (
        whole and count <= min(_MOST_CODED_CLASSES, len(y) / 3)
    )
    if asked == "regression" or (asked is None and is_number and not coded):
        if not is_number:
            raise ValueError(f"Regression needs numbers, but {y.name!r} holds labels such as {y[0]!r}.")
        return "regression", y, "as asked" if asked else f"since {y.name!r} holds {count:,} different numbers"
    if count > max(len(y) / 2, 20):
        raise ValueError(
            f"The target {y.name!r} has {count:,} different values in {len(y):,} rows, "
            "so they cannot be classes. "
            + ("Pass --task regression." if is_number else "Choose another --target, or merge its values.")
        )
    why = f"since {y.name!r} holds {count:,} different " + ("numbers (see --task)" if is_number else "labels")
    return "classification", y.cast(pl.Int64) if whole else as_text(y), "as asked" if asked else why


def _identifiers(frame: pl.DataFrame, names: list[str]) -> list[Finding]:
    findings = []
    for name in names:
        vector = read_vector(_declared(frame[name]), f"Column {name!r}")
        if reason := identifier_reason(name, vector.kind, vector.values):
            findings.append(
                Finding(
                    "identifier",
                    [name],
                    f"{name!r} looks like {reason}, so it was set aside. --keep restores it.",
                )
            )
    return findings
