"""Reading new rows as the training rows were read, and writing them with further columns."""

import pandas as pd
import pytest

from rareclass.tables import TableError, read_table

TRAIN = (
    "Region;branch;amount;n;day;paid;rate\n"
    "North;007;1,5;1;31/01/2024;yes;5%\n"
    "North;012;2,25;2;01/02/2024;no;7%\n"
    "South;007;1.200,5;3;02/02/2024;no;9%\n"
)
SCORES = {"predicted": pd.Series(["a;b", "=ok"]), "probability": pd.Series([0.25, 1e-7])}


@pytest.fixture
def like(table_of, tmp_path):
    def read(content, names, train=TRAIN):
        (tmp_path / "train.csv").write_text(train)
        return table_of(content).frame_like(read_table(tmp_path / "train.csv"), names)

    return read


def test_one_row_is_typed_and_named_as_the_training_rows(like):
    names = ["Region", "branch", "amount", "n", "day", "paid"]
    frame = like("PAID;day;n;amount;branch; region\nY;03/04/2024;;1.234;7;NORTH \n", names)
    assert list(frame) == names
    row = frame.iloc[0]
    assert row.drop("n").tolist() == ["North", "007", 1234.0, pd.Timestamp("2024-04-03"), True]
    assert pd.isna(row["n"])
    assert [dtype.kind for dtype in frame.dtypes] == list("OOffMb")


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Region", ["east", "south", "East", "east", "?"], ["east", "South", "east", "east", None]),
        ("Region", ["a, b", "north", "South"], ["a, b", "North", "South"]),
        ("amount", ["1'234.567"], [1234.567]),
        ("branch", ["12", "13", "007"], ["012", "13", "007"]),
        ("amount", ["1,5", "2", "NA"], [1.5, 2, None]),
        ("amount", ["1,234"], [1.234]),
        ("amount", ["1.5"], [1.5]),
        ("n", ["007", "2.5"], [7, 2.5]),
        ("paid", ["1", "False", "maybe"], [True, False, "maybe"]),
        ("day", ["12/31/2024", "01/02/2024"], list(pd.to_datetime(["2024-12-31", "2024-01-02"]))),
        ("day", ["?"], [None]),
    ],
)
def test_a_single_column(like, name, cells, expected):
    values = like("\n".join([name, *cells]), [name])[name]
    assert [None if pd.isna(value) else value for value in values] == expected


def test_a_known_category_is_not_taken_for_missing(like):
    assert like("a,x\n1,NA\n", ["x"], "a,x\n1,NA\n2,EU\n")["x"].tolist() == ["NA"]


@pytest.mark.parametrize(
    ("content", "names", "message"),
    [
        ("n;x\n1;1\nmany;2\n", ["n"], "line 3, column 'n': 'many' is not a number"),
        ("day;x\nsoon;2\n", ["day"], "line 2, column 'day': 'soon' is not a date"),
        ("n;x\n1;1\n", ["day", "n", "paid"], "no columns 'day', 'paid'"),
        ("rate;x\n0,05;1\n", ["rate"], r"'0,05' is not in the unit .* \(%\)"),
        ("day,x\n03/04/2024,1\n", ["day"], "ambiguous"),  # another kind of file
    ],
)
def test_what_does_not_fit_is_named(like, content, names, message):
    with pytest.raises(TableError, match=message):
        like(content, names)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            'Title\r\n\r\nx;note;\r\n1,5;"a\nb";\r\n2;c;',
            'Title\r\n\r\nx;note;predicted;probability\r\n1,5;"a\nb";"a;b";0,25\r\n'
            "2;c;=ok;0,0000001",
        ),
        (
            "x, y\n1.5, ?\n2, c\n",
            "x, y, predicted, probability\n1.5, ?, a;b, 0.25\n2, c, =ok, 0.0000001\n",
        ),
        ("x\n1,5\n2\n", 'x;predicted;probability\n1,5;"a;b";0,25\n2;=ok;0,0000001\n'),
        (
            "@relation r\n@attribute x real\n@attribute c {p, q}\n@data\n1,p\n2,q\n",
            "@relation r\n@attribute x real\n@attribute c {p, q}\n@attribute predicted {=ok, a;b}\n"
            "@attribute probability real [1e-07, 0.25]\n@outputs c\n@data\n"
            "1,p,a;b,0.25\n2,q,=ok,0.0000001\n",
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_further_columns_take_the_form_of_the_file(table_of, tmp_path, content, expected, encoding):
    table_of(content.encode(encoding)).write_with(tmp_path / "out", SCORES)
    assert (tmp_path / "out").read_bytes() == expected.encode(encoding)
    frame = read_table(tmp_path / "out").frame(SCORES)
    assert frame.to_dict("list") == {name: list(values) for name, values in SCORES.items()}


def test_neither_a_column_nor_an_input_is_overwritten(table_of, tmp_path):
    table, train = table_of("x,Predicted\n1,a\n2,b\n"), tmp_path / "train.csv"
    train.write_text(TRAIN)
    with pytest.raises(TableError, match="already has a column 'Predicted'"):
        table.write_with(tmp_path / "out.csv", SCORES)
    for path in (train, table.path):
        with pytest.raises(TableError, match="is the input"):
            table.write_with(path, {"p": SCORES["probability"]}, inputs=[train])
    assert train.read_text() == TRAIN
