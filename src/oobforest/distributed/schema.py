"""One schema for a table that is seen a piece at a time."""

from typing import Any, NamedTuple

from oobforest.data.frames import as_table
from oobforest.data.schema import Schema
from oobforest.data.spelling import NUMERIC
from oobforest.data.survey import Tally, type_columns


class Survey(NamedTuple):
    """What one piece holds. Nothing is decided until every piece has been seen."""

    plain: Schema
    tallies: dict[int, Tally]  # of the columns that are not plain numbers

    def tally(self, column: int) -> Tally:
        return self.tallies.get(column) or Tally(NUMERIC, column in self.plain.empty)


def survey_columns(X: Any, categorical: Any) -> Survey:
    plain, _, columns = Schema.read_columns(as_table(X), categorical)
    return Survey(plain, {place: Tally.of(column) for place, column in columns.items()})


def merge_surveys(surveys: list[Survey], monotonic_cst: Any = None) -> Schema:
    """The schema that the whole table would get."""
    first = surveys[0].plain
    columns = sorted({column for survey in surveys for column in (*survey.tallies, *survey.plain.empty)})
    tallies = {
        column: Tally.merge([survey.tally(column) for survey in surveys], first.names[column])
        for column in columns
    }
    blank = Schema(first.n_columns, first.labels, {}, [])
    return blank.with_types(tallies, type_columns(tallies, first.names), monotonic_cst)
