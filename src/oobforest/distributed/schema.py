"""One schema for a table that is seen a piece at a time."""

from typing import Any

from oobforest.data import limits
from oobforest.data.schema import Schema
from oobforest.data.vectors import sort_levels


def survey_columns(X: Any, categorical: Any) -> Any:
    """What one piece says of its columns."""
    return Schema.learn(X, categorical)[0]


def merge_surveys(schemas: list[Schema]) -> Schema:
    columns = sorted({column for schema in schemas for column in schema.levels})
    levels = {
        column: sort_levels({level for schema in schemas for level in schema.levels.get(column, ())})
        for column in columns
    }
    for column, own in levels.items():
        limits.check_levels(len(own), schemas[0].names[column])
    return Schema(
        schemas[0].n_columns,
        schemas[0].labels,
        levels,
        sorted({column for schema in schemas for column in schema.dates}),
    )
