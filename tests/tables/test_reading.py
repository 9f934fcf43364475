import codecs

import pytest

from rareclass.tables import TableError, read_table, text

CLEAN = "amount,city,label\n1.5,Zürich,ok\n20.25,Köln,fraud\n3.75,Zürich,ok\n"
VALUES = {
    "amount": [1.5, 20.25, 3.75],
    "city": ["Zürich", "Köln", "Zürich"],
    "label": ["ok", "fraud", "ok"],
}
SAVED = {
    "clean": CLEAN.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bars": CLEAN.replace(",", "|").encode(),
    "german": CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
    "hint": b"sep=;\n" + CLEAN.replace(",", ";").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "crcrlf": CLEAN.replace("\n", "\r\r\n").encode(),
    "utf-16-le": codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "no final newline": CLEAN.rstrip().encode(),
    "title": ("Claims, 2024\n\n" + CLEAN).encode(),
    "padded title": ("Claims,,\nExported,2024-05-01,\n,,\n" + CLEAN).encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "trailing in header": CLEAN.replace("\n", ",\n", 1).encode(),
    "trailing in rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1).encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "spaces and quotes": CLEAN.replace("Köln", '"Köln"').replace(",", ", ").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_and_is_copied_exactly_however_it_was_saved(table_of, written, form):
    table = table_of(SAVED[form])
    assert table.frame(table.names).to_dict("list") == VALUES
    assert written(table, [0, 1, 2]) == SAVED[form]


def test_lines_count_titles_empty_rows_and_line_breaks_in_cells(table_of):
    table = table_of('Title\n\na,b\n1,"x\n\n""y"",\nz"\n,\n \n2,5" nail\n3,w\n')
    assert [table.line(row) for row in range(len(table))] == [4, 10, 11]
    assert list(table.frame(["b"])["b"]) == ['x\n\n"y",\nz', '5" nail', "w"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a,b\n0,1.5,x\n1,2.5,y\n", ["column 1", "a", "b"]),
        ("a,,b\n7,1.5,x\n8,2.5,y\n", ["a", "column 2", "b"]),
        ("0,1,label\n7,1.5,x\n8,2.5,y\n", ["0", "1", "label"]),
        ("doors,label\n5more,x\n2,y\n4,x\n", ["doors", "label"]),
    ],
)
def test_unusual_headers(table_of, content, names):
    assert table_of(content).names == names


def test_a_stray_byte_order_mark_is_no_row(table_of):
    assert table_of("a,b\n\ufeff\n1,x\n".encode()).line(0) == 3


def test_quotes_and_other_separators_in_cells_do_not_hide_the_separator(table_of):
    nail, name, other = '"5"" nail"', "O'Neil", "Smith, J"
    left = [nail, "a; b", "a; b", "a; b", name, "a; b", other, nail, other, name, other]
    right = ["a; b", "a; b", "a; b", name, nail, nail, name, name, "a; b", nail, name]
    content = "\r\n".join(["x1|größe", *map("|".join, zip(left, right, strict=True))])
    assert table_of(content).names == ["x1", "größe"]


def test_apostrophes_are_not_taken_for_quotes(table_of):
    content = "Source: the branches' own files\r\nowner's age;filed on;id;region;größe\r\n"
    table = table_of(content + '396;O\'Neil;north;2024-03-11;"a; b"\r\n')
    assert table.labels("größe").tolist() == ["a; b"]


@pytest.mark.parametrize("cells", [["PET+MRI", "CT+CTA"], ["+AGE-", "+AOk-"], ["~{<:Ky~}", "a"]])
def test_plain_text_is_not_taken_for_an_escaped_encoding(table_of, cells):
    assert list(table_of("scan,y\n{},1\n{},0\n".format(*cells)).labels("scan")) == cells


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(table_of, encoding):
    content = "n,city\n" + "1,Bern\n" * 50_000 + "2,Zürich und Köln für größere Städte\n"
    assert table_of(content.encode(encoding)).labels("city").iloc[-1].startswith("Zürich")


@pytest.mark.parametrize("line", [0, 1, 150])
def test_a_very_long_cell(table_of, line):
    notes = ["short; one"] * 151
    notes[line] = "word, " * 400_000 + "end"
    table = table_of("note,y\n" + "".join(f'"{note}",1\n' for note in notes))
    assert list(table.labels("note")) == notes


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n"])
def test_rows_and_their_lines_do_not_depend_on_the_blocks(table_of, written, monkeypatch, newline):
    monkeypatch.setattr(text, "BLOCK_BYTES", 50)
    heights = [1] * 120 + [2, 1, 400, 3] * 20
    rows = [f'{n},"é{newline * (height - 1)}x"{newline}' for n, height in enumerate(heights)]
    content = "".join([f"n,note{newline}", *rows])
    table = table_of(content)
    assert list(table.lines) == [2 + sum(heights[:n]) for n in range(len(rows))]
    assert list(table.frame(["n"])["n"]) == list(range(len(rows)))
    assert written(table, range(len(rows))) == content.encode()
    for fault, message in [("1,2,3", "has 3 cells"), ('1,"x', "is never"), ("n,note", "repeats")]:
        with pytest.raises(TableError, match=f"ine {sum(heights) + 2} {message}"):
            table_of(content + fault + newline + f"1,y{newline}" * 300)


@pytest.mark.parametrize(
    "content",
    [
        "amount,label\n1.5,fraud\n2.5,ok\n3.5,ok\n",
        "city,label\nOslo,fraud\nLima,ok\nOslo,ok\n",
        "Fraud\n\namount,city,label\n1.5,Oslo,ok\n",
    ],
)
def test_a_wrong_target_makes_no_header_of_a_row_or_a_title(table_of, content):
    assert table_of(content, target="fraud").names[-1] == "label"


def test_without_a_header_an_empty_column_keeps_its_place(table_of):
    assert table_of("1,,x,\n2,,y,\n", header=False).names == ["column 1", "column 2", "column 3"]
    with pytest.raises(TableError, match="Line 1 has 3 cells where 2"):
        table_of("1,x,y\n2,y\n3,z\n", header=False)


def test_several_names_with_commas_between(table_of):
    table = table_of("a;b;c;a,b\n1;2;3;4\n")
    assert table.find_all(["C, a,", "a,b", "a"]) == ["c", "a", "a,b"]
    with pytest.raises(TableError, match="no column 'z'"):
        table.find_all(["a,z"])


def test_many_columns(table_of):
    row = ",".join(f"{i}.5" for i in range(1500)) + "\n"
    table = table_of(",".join(f"c{i}" for i in range(1500)) + "\n" + row * 3)
    assert table.frame(table.names).iloc[2].tolist() == [i + 0.5 for i in range(1500)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"a,b\n", "no rows"),
        (b"PK\x03\x04\x14\x00", "xlsx"),
        (bytes(range(256)) * 4, "not a text file"),
        (b"a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "Line 4 has 2 cells where 3"),
        (b"a,b\n1,2,3\n4,5\n6,7\n", "Line 2 has 3 cells where 2"),
        (b"a,b,c\n1,2,3,4\n4,5,6,7\n", "Line 2 has 4 cells where 3"),
        (b'a,b\n1,2\n3,"x\n4,y\n', "line 3 is never closed"),
        (b"a, a,b\n1,2,3\n", "2 columns are named 'a'"),
        (b"a,b\n1,x\na,b\n2,y\n", "Line 3 repeats the header"),
        (b"5.1,3.5,ok\n4.9,3.0,ok\n4.7,3.2,bad\n", "Line 1 looks like data"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(table_of, content, message):
    with pytest.raises(TableError, match=f"input.csv: .*{message}"):
        table_of(content)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(TableError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TableError, match="it is a folder"):
        read_table(tmp_path)


def test_a_euro_sign_is_not_taken_for_a_letter_of_a_rare_encoding(table_of):
    content = "Betrag;y\n" + "".join(f"{n},50 €;{n % 2}\n" for n in range(300))
    assert table_of(content.encode("cp1252")).labels("Betrag")[2] == "2,50 €"


def test_a_named_encoding(table_of):
    content = "a,b\n1,x\n2,Łódź\n".encode("iso8859-2")
    assert table_of(content, encoding="iso8859-2").labels("b")[1] == "Łódź"
    with pytest.raises(TableError, match="Line 3 is not utf-8"):
        table_of(content, encoding="utf-8")
    with pytest.raises(TableError, match="not a known encoding"):
        table_of(content, encoding="utf-9")


def test_finding_a_column(table_of):
    table = table_of(" Is  Fraud ,ab,AB\nx,1,2\n")
    assert [table.find("is fraud "), table.find("AB")] == ["Is  Fraud", "AB"]
    with pytest.raises(TableError, match="could be 'ab' or 'AB'"):
        table.find("Ab")
    with pytest.raises(TableError, match="Did you mean 'Is  Fraud'"):
        table.find("is_fraud")


def test_a_file_without_separators_says_so_when_a_column_is_sought(table_of):
    with pytest.raises(TableError, match="one column only, 'a b'"):
        table_of("a b\n1 x\n2 y\n").find("b")
