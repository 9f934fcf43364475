import math
from datetime import time

import pandas as pd
import pytest

from rareclass.tables import TableError

DAYS = [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]
TIMES = [pd.Timestamp("2024-01-31 13:05"), pd.Timestamp("2024-02-01 00:30")]


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        ([2**60 + 1, -3, 0], "int64", [2**60 + 1, -3, 0]),
        ([2**60 + 1, "NA", "", "+4"], "Int64", [2**60 + 1, None, None, 4]),
        ([1] * 100 + [2.5], "float64", [1] * 100 + [2.5]),
        (["1.5", "?", "None", "-", "#DIV/0!"], "float64", [1.5, None, None, None, None]),
        (["inf", "1e-3", "-Infinity"], "float64", [math.inf, 0.001, -math.inf]),
        (["1.234,5", "1.000", "0,25"], "float64", [1234.5, 1000, 0.25]),
        (["1,234,567", "1,000", "12,34,567"], "int64", [1234567, 1000, 1234567]),
        (["1 234", "1'000"], "int64", [1234, 1000]),
        (["$1,234.50", "($2.00)", "-$3", "4-"], "float64", [1234.5, -2, -3, -4]),
        (["12,5 %", "3%"], "float64", [12.5, 3]),
        (["TRUE", "false", ""], "boolean", [True, False, None]),
        (["Y", "n"], "boolean", [True, False]),
        (["F", "F"], "category", ["F", "F"]),
        (["007", "12"], "category", ["007", "12"]),
        ([1] * 100 + ["007"], "category", ["1"] * 100 + ["007"]),
        (["1" * 22, "1" * 21 + "2"], "category", ["1" * 22, "1" * 21 + "2"]),
        ([2, 3, 4, "5more"], "category", ["2", "3", "4", "5more"]),
        (["web ", "Web", "Web", "N/A", "None"], "category", ["Web", "Web", "Web", None, "None"]),
        (["aB3", "Ab3", "x"], "category", ["aB3", "Ab3", "x"]),
        (["AA", "Aa", "aa", "AA"], "category", ["AA", "Aa", "aa", "AA"]),
        (["NA", "EU", ""], "category", ["NA", "EU", None]),
        (["+", "-"], "category", ["+", "-"]),
        (["2024-01-31", "2024/2/1", "n/a"], "datetime64[us]", [*DAYS, None]),
        (["20240131", "20240201"], "datetime64[us]", DAYS),
        (["20240131", "20240201", "NA"], "datetime64[us]", [*DAYS, None]),
        ([20240131] * 100 + [20240132], "int64", [20240131] * 100 + [20240132]),
        (["8:08", "11:15 PM", ""], "object", [time(8, 8), time(23, 15), None]),
        (["8:08", "25:61"], "category", ["8:08", "25:61"]),
        (["+15553236465", "+4930123456"], "category", ["+15553236465", "+4930123456"]),
        (["+1000000000", "-5"], "int64", [10**9, -5]),
        (["31.01.2024", "01.02.2024"], "datetime64[us]", DAYS),
        (["1/31/24", "2/1/24"], "datetime64[us]", DAYS),
        (["31-Jan-24", "February 1st, 2024"], "datetime64[us]", DAYS),
        (["1/31/2024 1:05 PM", "2/1/2024 12:30 AM"], "datetime64[us]", TIMES),
        (["2024-01-31T13:05:00Z", "2024-01-31T23:30:00-01:00"], "datetime64[us]", TIMES),
    ],
)
def test_types_and_values(with_cells, cells, dtype, values):
    column = with_cells(cells).frame(["x"])["x"]
    assert str(column.dtype) == dtype
    assert [None if pd.isna(value) else value for value in column] == values


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["5", "1,234"], {}, "line 3.*'1,234' is ambiguous.*--decimal"),
        (["1.234", "5.678"], {}, "line 2.*'1.234' is ambiguous.*--decimal"),
        (["1.5", "2.5", "3,5"], {}, "line 4.*'3,5' is not a number with a decimal point"),
        (["1.5"], {"decimal": ","}, "line 2.*decimal comma"),
        (["01/01/2024", "01/02/2024"], {}, "line 3.*'01/02/2024' is ambiguous.*--dates"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], {}, "line 4.*day first"),
        (["31/01/2024"], {"dates": "mdy"}, "line 2.*month first"),
        (["2024-01-31", "2024-01-30", "2024-02-30"], {}, "line 4.*not a date"),
        ([*range(30), " tbd"], {}, "line 32.*'tbd' is not a number.*--ignore"),
        (["$5", "€6"], {}, "line 3.*same unit"),
        (["50%", "0.5"], {}, "line 3.*same unit"),
    ],
)
def test_a_doubtful_column_is_refused_only_when_asked_for(with_cells, cells, options, message):
    table = with_cells(cells, **options)
    assert len(table.frame(["n"])) == len(cells)
    with pytest.raises(TableError, match=message):
        table.frame(["x"])


@pytest.mark.parametrize(
    ("content", "options", "value"),
    [
        ("x;y\n1,234;a\n", {"decimal": ","}, 1.234),
        ("x;y\n1,234;a\n", {"decimal": "."}, 1234),
        ("x;y\n1.234;0,5\n", {}, 1234),
        ("x,y\n1.234,a\n", {}, 1.234),
        ("x,y\n01/02/2024,a\n", {"dates": "dmy"}, pd.Timestamp("2024-02-01")),
        ("x,y\n01/02/2024,01/31/2024\n", {}, pd.Timestamp("2024-01-02")),
    ],
)
def test_an_option_or_another_column_settles_the_doubt(table_of, content, options, value):
    assert table_of(content, **options).frame(["x"])["x"][0] == value


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["Fraud ", "fraud", "ok", "fraud"], ["fraud", "fraud", "ok", "fraud"]),
        (["1.0", "1", "0", "1", "0,0"], ["1", "1", "0", "1", "0"]),
        (["None", "Mild", "Severe"], ["None", "Mild", "Severe"]),
        (["NA", "EU"], ["NA", "EU"]),
    ],
)
def test_labels(with_cells, cells, labels):
    assert list(with_cells(cells).labels("X")) == labels


@pytest.mark.parametrize("cells", [["a", "b", ""], ["ok", "bad", "NA"], ["0", "1", "None"]])
def test_a_missing_label(with_cells, cells):
    with pytest.raises(TableError, match="line 4, column 'x': the label is missing"):
        with_cells(cells).labels("x")
