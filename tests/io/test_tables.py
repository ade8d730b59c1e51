"""Users' tables: their rows, what their cells mean, and the names of regions."""

import math

import numpy as np
import pytest

from mriseg import InputError
from mriseg.io.tables.cells import column_values
from mriseg.io.tables.region_names import read_region_names
from mriseg.io.tables.sheet import read_sheet


def rows_of(folder, text):
    (folder / "t.csv").write_bytes(text.encode())
    return [list(row.values()) for row in read_sheet(folder / "t.csv", ["id"]).rows.values()]


def names_of(folder, text):
    (folder / "atlas.tsv").write_bytes(text.encode())
    return read_region_names(folder / "atlas.nii.gz")


@pytest.mark.parametrize("mark", ['""""', "\N{DITTO MARK}", "''", "\N{RIGHT DOUBLE QUOTATION MARK}"])
def test_a_ditto_mark_repeats_the_cell_above(tmp_path, mark):
    assert rows_of(tmp_path, f"id,site\n1,Oslo\n2,{mark}\n3,{mark}\n") == [["1", "Oslo"], ["2", "Oslo"], ["3", "Oslo"]]


def test_a_note_may_span_lines_and_hold_quotes(tmp_path):
    text = 'The "study\nid,note,age\n1,"moved,\ntwice\n",60\n2,5" tall,70\n'
    assert rows_of(tmp_path, text) == [["1", "moved,\ntwice", "60"], ["2", '5" tall', "70"]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('id,site\n1,Oslo\n2,"\n3,"\n', 'line 3 has a lone "'),
        ('id,site,sex,age\n1,Oslo,F,60\n2,",",70\n', 'line 3 has a lone "'),
        ('id,note\n1,"moved\n2,tall 6"\n', "line 2 opens a quote that takes in the next row"),
        ('id,site\n1,""""\n', "line 2 has a ditto mark with nothing above"),
    ],
)
def test_no_quote_swallows_a_row_or_a_cell(tmp_path, text, words):
    with pytest.raises(InputError, match=f"^t.csv: {words}"):
        rows_of(tmp_path, text)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["60", "89+", "71,5", "NaN", "70.25"], [60, 89, 71.5, math.nan, 70.25]),
        (["1", "-", "?", "n/a", "", None, math.nan], [1, *[math.nan] * 6]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2"], [1.234, 2]),
        (["1,234.5", "1\N{NO-BREAK SPACE}234,5", "1.234.567", "1'234"], [1234.5, 1234.5, 1234567, 1234]),
        (["\N{MINUS SIGN}2", "+3", "1E-3", ".5", 2.5, 1e-7], [-2, 3, 0.001, 0.5, 2.5, 1e-7]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers):
    np.testing.assert_array_equal(column_values("age", cells), numbers)


@pytest.mark.parametrize("cells", [["01", "02", "10"], ["none", "low", "high"], ["+", "-"], ["1.5T", "3T"]])
def test_categories_stay_categories(cells):
    assert column_values("kind", [*cells, "NA"]) == [*cells, None]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["60", "7O", "71"], "'7O' among numbers"),
        (["60", ">89", "71"], "'>89' among numbers"),
        (["1,234", "987"], "'1,234', which may hold decimals or thousands"),
        (["1.234", "987,5"], "'1.234', which may hold decimals or thousands"),
        (["M", "F", "m"], "both 'M' and 'm'"),
        (["Oslo", "Bergen", "Oslo."], "both 'Oslo' and 'Oslo.'"),
    ],
)
def test_an_ambiguous_column_is_refused(cells, words):
    with pytest.raises(InputError, match=f"^column `x`: has {words}"):
        column_values("x", cells)


@pytest.mark.parametrize(
    "text",
    [
        "Index\tNAME\n1\tLeft\n20\tRight, upper\n",
        "index\tname\n\n1\tLeft\n\t\n20\tRight, upper\n\t\n",
        "index\tname\n1.0\tLeft\n20.0\tRight, upper\n",
        "\ufeffOur atlas;\r\nname; index\r\nLeft; 1,0\r\nRight, upper; 20\r\n",
    ],
)
def test_region_names_are_read_as_they_are_saved(tmp_path, text):
    assert names_of(tmp_path, text) == {1: "Left", 20: "Right, upper"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("index\tname\n1.5\tLeft\n", "line 2 has the index '1.5'"),
        ("index\tname\n1\tLeft\n1\tRight\n", "line 3 gives index 1 a second name"),
        ("index\tcolor\n1\tred\n", "has no column called `name`"),
    ],
)
def test_an_unusable_table_of_region_names_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=f"^atlas.tsv: {words}"):
        names_of(tmp_path, text)
