import pandas as pd
import pytest

from rareclass.tables import TableError

HEAD = """% A comment
@RELATION demo
@attribute Class{a, A}
@ATTRIBUTE\t'top speed'\tREAL[0.0,9.0]
@attribute doors {2, 4}
@attribute kind {'x, y', NA}
@input 'top speed', doors, kind
@output class
@DATA
"""
ROWS = ["a, 1.234, 2, 'x, y'\n", "A, <null>, 4, NA\n", "a, 2.500, ?, NA\n"]


def test_declarations_decide_the_types(table_of):
    table = table_of(HEAD + "% Another\n" + "".join(ROWS))
    assert (table.target, table.line(0)) == ("Class", 11)
    assert list(table.labels("Class")) == ["a", "A", "a"]
    expected = {
        "top speed": [1.234, None, 2.5],
        "doors": pd.Categorical(["2", "4", None]),
        "kind": pd.Categorical(["x, y", "NA", "NA"]),
    }
    pd.testing.assert_frame_equal(table.frame(expected), pd.DataFrame(expected))


def test_the_last_attribute_is_the_default_target(table_of):
    assert table_of(HEAD.replace("@output class\n", "") + ROWS[0]).target == "kind"


def test_new_rows_use_the_missing_mark(table_of, written):
    new = pd.DataFrame({"top speed": [None, 0.5], "kind": ["x, y", "x, y"]})
    output = written(table_of(HEAD + "".join(ROWS)), [1], new, [0, 1]).decode()
    assert output == HEAD + ROWS[1] + "a, <null>, 2, 'x, y'\nA, 0.500, 4, 'x, y'\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD, "no rows"),
        (HEAD.replace("@DATA\n", ""), "no @data"),
        (HEAD.replace("REAL", "whole") + ROWS[0], "Line 4 is not a KEEL header line"),
        (HEAD.replace("@output class", "@output y") + ROWS[0], "'y', which is not an attribute"),
        (HEAD + "a, 1\n", "Line 10 has 2 cells where 4"),
        (HEAD + "a, fast, 2, NA\n", "line 10.*'fast' is not a number"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(table_of, content, message):
    with pytest.raises(TableError, match=message):
        table_of(content).frame(["top speed"])
