import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oobforest.reading import delimited
from oobforest.reading.grids import Grid

CELLS = [
    "1",
    "2.5",
    "a b",
    "",
    " x",
    '"a{0}b"',
    '"say ""hi"""',
    '""',
    '5" pipe',
    '"two\nlines"',
    "\ufeffé",
    "Total",
]
ROWS = st.lists(st.sampled_from(CELLS[:4] * 8 + CELLS), min_size=3, max_size=3)
ODD_ROWS = st.sampled_from([[""], ["", "", ""], ["a", "b", "c"], ["A note"], ["1", "2", "3", ""], ["1", "2"]])


def outcome(path, separator):
    try:
        grid = Grid(lambda columns: delimited.read_rows(path, separator, columns), ["a"])
        grid.keeps_blanks = True
        return [row for batch in grid.batches() for row in batch.rows()], grid.notes
    except ValueError as error:
        return str(error)


@settings(max_examples=150)
@given(st.lists(st.one_of(*[ROWS] * 6, ODD_ROWS), max_size=30), st.sampled_from(",;\t|"), st.booleans())
def test_regular_stretches_read_as_they_do_row_by_row(tmp_path_factory, rows, separator, ends_line):
    path = tmp_path_factory.mktemp("text") / "table"
    text = "\n".join(separator.join(row).format(separator) for row in [["a", "b", "c"], *rows])
    path.write_text(text + "\n" * ends_line, encoding="utf_8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_FIRST_CHUNK", 1)
        patch.setattr(delimited, "_LARGEST_CHUNK", 12)
        quick = outcome(path, separator)
        patch.setattr(delimited, "_are_regular", lambda *_: False)
        assert quick == outcome(path, separator)


@pytest.mark.parametrize("separator", delimited.SEPARATORS)
def test_a_plain_file_comes_as_frames(tmp_path, separator):
    path = tmp_path / "table"
    path.write_text(f'1{separator}"x{separator} y"{separator}\n' * 5000)
    parts = list(delimited.read_rows(path, separator, ["a", "b", "c"]))
    assert pl.concat(parts).rows() == [("1", f"x{separator} y", "", line) for line in range(1, 5001)]


@pytest.mark.parametrize("blank", ["", "\u00a0", "\x1c"])
def test_a_blank_row_inside_a_regular_stretch_is_skipped(tmp_path, blank):
    path = tmp_path / "table"
    path.write_text("a,b,c\n" + "東京,2,3\n" * 2000 + f"{blank},,\n" + "東京,2,3\n" * 9, encoding="utf_8")
    grid = Grid(lambda columns: delimited.read_rows(path, ",", columns), ["a"])
    assert pl.concat(grid.batches())["a"].to_list() == ["東京"] * 2009
