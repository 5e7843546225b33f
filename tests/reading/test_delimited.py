"""Whatever a CSV writer writes is read back cell for cell."""

import csv
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oobforest.reading import decoding, delimited, grids
from oobforest.reading.options import FileOptions
from oobforest.reading.sources import open_source

CELLS = ["1", "2,5", "a b", "", "a;b|c\td", 'say "hi"', '5" pipe', "two\nlines", "end\n", "'t", "é✓", "Total"]
ROWS = st.lists(st.sampled_from(CELLS), min_size=3, max_size=3)


def read(path, names=("a",), **options):
    with open_source(FileOptions(str(path), **options), names) as source:
        return pl.concat(source.batches).rows()


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(ROWS, max_size=20), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_cells_and_their_lines_come_back(tmp_path_factory, rows, separator, line_end):
    text, expected = io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerow("abcd")
    for number, row in enumerate(rows):
        expected.append((f"r{number}", *row[:2], "x" + row[2], text.getvalue().count("\n") + 1))
        writer.writerow(expected[-1][:4])
    path = tmp_path_factory.mktemp("text") / "table"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_BLOCK", 7)
        patch.setattr(delimited, "SAMPLE_LINES", 2)
        patch.setattr(delimited, "_FEWEST_ROWS", 2)
        patch.setattr(delimited, "_CELLS_PER_CHUNK", 1)
        patch.setattr(grids, "_LOOK_AHEAD", 2)
        patch.setattr(grids, "_LONGEST_FOOTER", 4)
        patch.setattr(grids, "_CELLS_PER_BATCH", 8)
        assert read(path) == expected


@pytest.mark.parametrize("blank", ["", "\u00a0", "\x1c"])
def test_a_blank_row_is_skipped(tmp_path, blank):
    path = tmp_path / "table"
    path.write_text("a,b,c\n" + "東京,2,3\n" * 2000 + f"{blank},,\n" + "東京,2,3\n" * 9, encoding="utf_8")
    assert [row[0] for row in read(path)] == ["東京"] * 2009


@pytest.mark.parametrize(
    "cell", ["said 'red', 'green', 'blue'", '{"a": 1, "b": [2, 3], "c": "x"}', "'t Hooft, G.", "1,2;3|4"]
)
@pytest.mark.parametrize("target", ["a", "mistyped"])
def test_a_tsv_is_not_split_on_what_its_cells_hold(tmp_path, cell, target):
    (tmp_path / "table").write_text("a\tb\n" + f"1\t{cell}\n" * 8 + "Source: the shop\n")
    assert read(tmp_path / "table", [target]) == [("1", cell, line) for line in range(2, 10)]


def test_an_apostrophe_is_no_quotation_mark(tmp_path):
    (tmp_path / "table").write_text("a,b\n" + "'t Hooft,1\n" * 4000)
    assert [row[0] for row in read(tmp_path / "table")] == ["'t Hooft"] * 4000


@pytest.mark.parametrize(("given", "separator"), [(":", ":"), ("tab", "\t"), ("\\t", "\t"), ("space", " ")])
def test_any_separator_can_be_named(tmp_path, given, separator):
    (tmp_path / "table").write_text(f"a{separator}b,c\n1{separator}2,3\n")
    assert read(tmp_path / "table", separator=given) == [("1", "2,3", 2)]


@pytest.mark.parametrize("body", ['"b,3\nc,4\n', '"b,3\nc,4\n"d,5\n', 'b,"3', 'b,"3\n'])
def test_an_open_quotation_mark_swallows_no_rows(tmp_path, body):
    (tmp_path / "table").write_text("a,b\n1,2\n" + body)
    with pytest.raises(ValueError, match="Row 3 opens a quotation mark"):
        read(tmp_path / "table")


@pytest.mark.parametrize(
    ("word", "encoding", "told"),
    [
        ("✓", "utf-8", None),
        ("✓", "utf-8-sig", "UTF8"),
        ("✓", "utf-16", None),
        ("Zürich €", "cp1252", None),
        ("Małgorzata Wąs", "cp1250", "windows-1250"),
        ("東京", "shift_jis", "shift_jis"),
    ],
)
def test_text_is_decoded(tmp_path, word, encoding, told):
    (tmp_path / "table").write_text('"a",y\n' + f"{word},1\nno,0\n" * 30, encoding=encoding)
    assert [row[0] for row in read(tmp_path / "table", encoding=told)] == [word, "no"] * 30


@pytest.mark.parametrize(
    ("encoding", "told"), [("utf-16-le", None), ("cp1250", None), ("cp1250", "utf-8"), ("utf-8", "klingon")]
)
def test_a_failure_to_decode_names_the_option(tmp_path, encoding, told):
    (tmp_path / "table").write_text("a,y\nšťastný,1\n", encoding=encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path / "table", encoding=told)
