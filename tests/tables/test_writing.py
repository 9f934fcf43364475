import csv
import io
import os

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rareclass.tables import TableError, read_table
from rareclass.tables.atomic import replacing

HEAD = "id;price;n;day;paid;note;label\r\n"
ROWS = ['007;1,50 €;3;31.01.2024;yes;"a;\nb";Ok\r\n', "008;2,25 €;NA;01.02.2024;no;c;ok\r\n"]
SMALL = "a,b\n1,x\n2,y\n"


def test_unchanged_cells_keep_the_text_of_their_seed(table_of, written):
    table = table_of(HEAD + "".join(ROWS))
    new = table.frame(["price", "n", "day", "paid", "note"]).assign(label=table.labels("label"))
    output = written(table, [1], new.iloc[[1, 0]], [1, 0])
    assert output.decode() == HEAD + ROWS[1] + ROWS[1] + ROWS[0]


def test_changed_cells_take_the_style_of_the_file(table_of, written):
    new = pd.DataFrame(
        {
            "id": [None, None],
            "price": [1.5000001, 1.234],
            "n": [3.5, 4],
            "day": pd.to_datetime(["2024-03-05 00:00", "2024-03-05 10:30"]),
            "paid": [False, True],
            "note": ["c", "a;\nb"],
        }
    )
    assert written(table_of(HEAD + "".join(ROWS)), [], new, [0, 1]).decode() == HEAD + (
        ';1,5000001 €;3,5;05.03.2024;no;"c";Ok\r\n'
        ';1,234 €;4;2024-03-05 10:30:00.000000;yes;"a;\nb";ok\r\n'
    )


def test_new_rows_without_seeds_after_a_last_line_without_an_end(table_of, written):
    output = written(table_of(SMALL.rstrip()), [1], pd.DataFrame({"a": [1, 5]}))
    assert output == b"a,b\n2,y\n1,\n5,"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_of_several_blocks(table_of, written, encoding):
    note, numbers = '"é,\n' + "x" * 2000 + '"', range(5000)

    def saved(values):
        return "\n".join(["n,note", *(f"{n},{note}" for n in values)]).encode(encoding)

    table = table_of(saved(numbers))
    assert table.frame(["n"])["n"].tolist() == list(numbers)
    new = [n if n % 3 else -n for n in numbers]
    output = written(table, numbers[::-1], pd.DataFrame({"n": new}), numbers)
    assert output == saved([*numbers[::-1], *new])


@pytest.mark.parametrize("rows", [[2], [-1], [True, False]])
def test_bad_positions(table_of, written, rows):
    with pytest.raises(ValueError, match="from 0 to 1"):
        written(table_of(SMALL), rows)


def test_the_input_is_never_replaced(table_of, tmp_path):
    table, source = table_of(SMALL), tmp_path / "input.csv"
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("input.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/input.csv"):
        with pytest.raises(TableError, match="is the input"):
            table.write(tmp_path / name, [0])
    assert source.read_text() == SMALL


def test_a_bad_output_is_refused_early(table_of, tmp_path, monkeypatch):
    table = table_of(SMALL)
    with pytest.raises(TableError, match="is a folder"):
        table.check_output(tmp_path)
    with pytest.raises(TableError, match="does not exist"):
        table.check_output(tmp_path / "absent" / "output.txt")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(TableError, match="not writable"):
        table.check_output(tmp_path / "output.txt")


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), TableError)],
)
def test_a_failed_write_leaves_the_earlier_output(tmp_path, failure, raised):
    path = tmp_path / "output.txt"
    path.write_text("earlier")

    def fail_midway():
        with replacing(path) as stream:
            stream.write(b"half")
            raise failure

    with pytest.raises(raised):
        fail_midway()
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "earlier")]


def test_permissions_are_the_usual_ones_or_those_of_the_earlier_output(table_of, written, tmp_path):
    table, output = table_of(SMALL), tmp_path / "output.txt"
    written(table, [0])
    assert output.stat().st_mode == (tmp_path / "input.csv").stat().st_mode
    output.chmod(0o640)
    assert written(table, [1]) == b"a,b\n2,y\n"
    assert output.stat().st_mode & 0o777 == 0o640


ROW = st.tuples(
    st.integers(-(2**62), 2**62),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text('ab ,;\t"\n\r', max_size=6).map("<é{}>".format),
)


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(st.tuples(ROW, st.booleans()), min_size=1, max_size=8),
    new=st.lists(ROW, min_size=1, max_size=3),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_is_written_reads_back(
    table_of, written, tmp_path, rows, new, separator, decimal, quoting, encoding
):
    def saved(records):
        stream = io.StringIO()
        writer = csv.writer(stream, delimiter=separator, quoting=quoting)
        writer.writerow(["n", "x", "note"])
        writer.writerows((n, repr(x).replace(".", decimal), note) for n, x, note in records)
        return stream.getvalue().encode(encoding)

    table = table_of(saved(row for row, _ in rows), decimal=decimal)
    positions = [i for i, (_, keep) in enumerate(rows) if keep]
    kept = [rows[i][0] for i in positions]
    assert written(table, positions) == saved(kept)

    written(table, positions, pd.DataFrame(new, columns=table.names), [0] * len(new))
    frame = read_table(tmp_path / "output.txt", decimal=decimal).frame(table.names)
    for (n, x, note), expected in zip(frame.itertuples(index=False), kept + new, strict=True):
        assert (n, float(x), note.split()) == (*expected[:2], expected[2].split())
