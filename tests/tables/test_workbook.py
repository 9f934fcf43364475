import io
import re
import zipfile
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.xml.constants import SHEET_MAIN_NS

from rareclass.tables import TableError, read_table
from rareclass.tables.source import Edit
from rareclass.tables.workbook import read_workbook, write_sheet, writing

SMALL = [["x", "label"], [1.5, "a"], [2.5, "b"]]
SHEET = "xl/worksheets/sheet1.xml"
STYLES = "xl/styles.xml"


def book_of(rows, **others):
    book = openpyxl.Workbook()
    book.active.title = "Data"
    for page, content in [(book.active, rows)] + [
        (book.create_sheet(name), content) for name, content in others.items()
    ]:
        for row in content:
            page.append(row)
    return book


def saved(book, *replacements, part=SHEET):
    """The workbook's bytes, with replacements in the XML of one part."""
    plain, edited = io.BytesIO(), io.BytesIO()
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            content = source.read(name).decode()
            for old, new in replacements if name == part else ():
                assert old in content
                content = content.replace(old, new)
            target.writestr(name, content)
    return edited.getvalue()


def cells_of(table, name):
    return [None if pd.isna(value) else value for value in table.frame([name])[name]]


@pytest.fixture
def page_written(tmp_path):
    def write(table, *arguments):
        table.write(tmp_path / "out.xlsx", *arguments)
        return openpyxl.load_workbook(tmp_path / "out.xlsx").active

    return write


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2, None], [1, 2, None]),
        ([1.234, 2.345], [1.234, 2.345]),
        ([1.234, "2,5", " 3 ", "n/a", "#DIV/0!"], [1.234, 2.5, 3, None, None]),
        (["1,234.50", "7"], [1234.5, 7]),
        (["007", 12, "A1"], ["007", "12", "A1"]),
        ([True, False, "yes"], [True, False, True]),
        (
            [date(2024, 1, 2), datetime(2024, 3, 4, 5, 6), "31/01/2024", "-"],
            [datetime(2024, 1, 2), datetime(2024, 3, 4, 5, 6), datetime(2024, 1, 31), None],
        ),
        ([time(9, 30), time(10)], [time(9, 30), time(10)]),
        (["#N/A", None], [None, None]),
    ],
)
def test_typed_cells_and_text_make_one_column(table_of, cells, expected):
    table = table_of(saved(book_of([["n", "x"], *enumerate(cells)])))
    assert cells_of(table, "x") == expected


def test_titles_and_empty_rows_and_columns(table_of):
    rows = [[], [None, "Claims"], [], [None, "x ", None, 2024, "label"]]
    book = book_of(
        [
            *rows,
            [None, 1.5, None, 7, "a"],
            [],
            [None, "oops", None, 8, 1],
            [None, 2.5, None, 9, "a"],
        ]
    )
    book.active.merge_cells("B2:E2")
    table = table_of(saved(book))
    assert table.names == ["x", "2024", "label"]
    assert table.labels("label").tolist() == ["a", "1", "a"]
    with pytest.raises(TableError, match="row 7, column 'x': 'oops' is not a number"):
        table.frame(["x"])


def test_merged_cells_in_the_header_and_the_body(table_of, page_written):
    header = [["id", "Size", None, "label"], [None, "width", "height", None]]
    book = book_of([*header, [1, 2.5, 3, "a"], [2, 4.5, 5, None], [3, 6.5, 7, "b"]])
    for area in ("A1:A2", "B1:C1", "D1:D2", "D3:D4"):
        book.active.merge_cells(area)
    table = table_of(saved(book))
    assert table.names == ["id", "width", "height", "label"]
    assert table.labels("label").tolist() == ["a", "a", "b"]
    page = page_written(table, [1])
    assert list(page.values)[2:] == [(2, 4.5, 5, "a")]
    assert len(page.merged_cells.ranges) == 3


def test_a_formula_counts_as_its_saved_result(table_of, page_written):
    book = book_of([["x", "y"], [1, "=A2*2"], [2, 5]])
    table = table_of(saved(book, ("<v />", "<v>2</v>")))
    assert cells_of(table, "y") == [2, 5]
    assert list(page_written(table, [1, 0]).values)[1:] == [(2, 5), (1, 2)]
    for stand_in in ("<v />", "<v>0</v>"):
        with pytest.raises(TableError, match="formula in cell B2 has no saved result"):
            table_of(saved(book, ("<v />", stand_in)))


def test_the_sheet_is_chosen_only_if_it_is_the_only_table(table_of):
    other = [["y", "z"], [1, 2]]
    book = book_of([["About"], ["Made in May"]], Empty=[], Claims=SMALL, Old=other)
    with pytest.raises(TableError, match=r"'Claims', 'Old'\. Choose one with --sheet"):
        table_of(saved(book))
    assert (
        table_of(saved(book), sheet="old ").names
        == table_of(saved(book), sheet="4").names
        == other[0]
    )
    with pytest.raises(TableError, match="Did you mean 'Claims'"):
        table_of(saved(book), sheet="claim")
    book["Old"].sheet_state = "hidden"
    assert table_of(saved(book)).names == SMALL[0]


def test_kept_cells_keep_their_type_and_style(table_of, page_written):
    row = [0.5, "007", date(2024, 1, 31), True, "#N/A", "#N/A", "=1+1", None, "a_x0001_\n b "]
    book = book_of([["Title"], list("abcdefghi"), [1, "x", *row[2:]], row])
    source = book.active
    source["F4"].data_type = source["G4"].data_type = source["G3"].data_type = "s"
    source["A4"].number_format, source["C4"].number_format = "0.0%", "dd/mm/yyyy"
    source["A2"].font, source.freeze_panes = Font(bold=True), "A3"
    source.column_dimensions["C"].width = 30
    page = page_written(table_of(saved(book, ("0.5<", "0.30000000000000004<"))), [1])
    assert [cell.data_type for cell in page[3]] == list("nsdbessns")
    assert [cell.value for cell in page[3]] == [0.1 + 0.2, "007", datetime(2024, 1, 31), *row[3:]]
    assert [cell.number_format for cell in page[3]] == [cell.number_format for cell in source[4]]
    assert (page.title, page["A1"].value, page["A2"].font.b) == ("Data", "Title", True)
    assert (page.column_dimensions["C"].width, page.freeze_panes) == (30, "A3")


def test_new_cells_take_the_type_of_their_column(table_of, page_written):
    book = book_of([["x", "text", "code"], [1.5, "1,50", "A"], [2.5, "2,25", 7]])
    book.active["A2"].number_format = "0.00"
    new = pd.DataFrame({"x": [1.75, None], "text": [1.7, 1.5], "code": ["7", "=B"]})
    page = page_written(table_of(saved(book)), [], new, [0, 0])
    assert list(page.values)[1:] == [(1.75, "1,70", 7), (None, "1,50", "=B")]
    assert (page["A2"].number_format, page["C3"].data_type) == ("0.00", "s")


def test_further_columns_stay_text_or_numbers(table_of, tmp_path):
    scores = {"=p": pd.Series(["=A1", "1"], dtype="category"), "q": pd.Series([0.25, None])}
    table_of(saved(book_of(SMALL))).write_with(tmp_path / "out.xlsx", scores)
    page = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(page.values) == [
        ("x", "label", "=p", "q"),
        (1.5, "a", "=A1", 0.25),
        (2.5, "b", "1", None),
    ]
    assert {cell.data_type for cell in page["C"]} == {"s"}


def test_a_workbook_and_a_csv_agree_on_percentages_codes_and_dates(table_of, tmp_path):
    (tmp_path / "a.csv").write_text("rate,code,day\n12.5%,007,2024-01-31\n50%,012,2024-02-01\n")
    book = book_of([["rate", "code", "day"], [0.25, 7, date(2024, 3, 1)]])
    book.active["A2"].number_format = "0%"
    sheet, text = table_of(saved(book)), read_table(tmp_path / "a.csv")
    assert sheet.frame_like(text, text.names).iloc[0].tolist() == [25, "007", datetime(2024, 3, 1)]
    assert text.frame_like(sheet, ["rate"])["rate"].tolist() == [0.125, 0.5]


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda xml: xml,
        lambda xml: re.sub(r' r="[A-Z]\d"', "", xml),
        lambda xml: re.sub(r' r="([A-Z]\d|[13])"', "", xml),
        lambda xml: re.sub(r'<c r="(\w+)"([^>]*)>', r"<c cm='0'\2\n r='\1' >", xml),
        lambda xml: re.sub(r"<(/?)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: xml.replace("</row>", '<!-- <c r="XFD999999"><f>1</f></c> --></row>'),
        lambda xml: xml.replace("<t>b</t>", "<t><![CDATA[b]]></t>"),
        lambda xml: xml.replace(SHEET_MAIN_NS, "http://purl.oclc.org/ooxml/spreadsheetml/main"),
    ],
    ids=["usual", "no addresses", "few rows", "attributes", "prefix", "comment", "CDATA", "strict"],
)
def test_styles_find_their_cells_however_the_xml_is_written(table_of, page_written, rewrite):
    book = book_of(SMALL)
    book.active["A3"].number_format, book.active["B2"].font = "0.0%", Font(bold=True)
    xml = zipfile.ZipFile(io.BytesIO(saved(book))).read(SHEET).decode()
    page = page_written(table_of(saved(book, (xml, rewrite(xml)))), [1, 0])
    assert list(page.values) == [("x", "label"), (2.5, "b"), (1.5, "a")]
    assert [cell.number_format for cell in page["A"]] == ["General", "0.0%", "General"]
    assert [cell.font.b for cell in page["B"]] == [False, False, True]


def test_a_sheet_with_a_button(table_of):
    anchor = '<from xmlns:xdr="drawing"><xdr:col>3</xdr:col><xdr:row>1</xdr:row></from>'
    button = f"<controls><control><controlPr><anchor>{anchor}</anchor></controlPr></control>"
    content = saved(book_of(SMALL), ("</worksheet>", f"{button}</controls></worksheet>"))
    assert cells_of(table_of(content), "x") == [1.5, 2.5]


def test_a_new_date_in_a_cell_that_had_none(table_of, page_written):
    book = book_of([["n", "day"], [1, None], [2, date(2024, 1, 31)]])
    new = pd.DataFrame({"day": pd.to_datetime(["2024-03-05 10:30"])})
    assert page_written(table_of(saved(book)), [], new, [0])["B2"].value == new["day"][0]


@pytest.mark.filterwarnings("error")
def test_ctrl_c_among_the_cells_leaves_nothing(table_of, page_written, tmp_path, monkeypatch):
    def interrupt(value, epoch):
        if value == 2.5:
            raise KeyboardInterrupt
        return "n", None

    monkeypatch.setattr(writing, "_content", interrupt)
    table = table_of(saved(book_of(SMALL)))
    with pytest.raises(KeyboardInterrupt):
        page_written(table, [0, 1])
    assert list(tmp_path.iterdir()) == [table.path]


def test_more_rows_than_a_sheet_holds(table_of, page_written):
    with pytest.raises(TableError, match=r"1,048,577 rows .* holds 1,048,576"):
        page_written(table_of(saved(book_of(SMALL))), [0] * writing.MOST_ROWS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(book_of([])), "workbook is empty"),
        (saved(book_of(SMALL[:1])), "no rows"),
        (saved(book_of([[1.5, 9, "a"], [2.5, 3, "a"]])), "Row 1 looks like data"),
        (saved(book_of(SMALL + SMALL)), "Row 4 repeats the header"),
        (saved(book_of([["x", "x"], [1, 2]])), "2 columns are named 'x'"),
        (
            saved(book_of(SMALL), ("<sheetData>", '<cols><col min="0"/></cols><sheetData>')),
            "cannot be",
        ),
        (saved(book_of(SMALL))[:900], "cannot be read"),
        (saved(book_of(SMALL), ("</sheetData>", "")), "cannot be read"),
        (saved(book_of(SMALL), ('r="A2"', 'r="A2" s="99"')), "cannot be read"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_workbook_is_refused_with_its_cause(table_of, content, message):
    with pytest.raises(TableError, match=message):
        table_of(content)


@pytest.mark.parametrize("epoch", [None, MAC_EPOCH])
def test_dates_before_1900_are_kept(table_of, page_written, epoch):
    days = [datetime(1887, 5, 2, 6), datetime(1900, 1, 1), datetime(1950, 1, 9)]
    book = book_of([["n", "built"], *enumerate(days)])
    book.epoch = epoch or book.epoch
    table = table_of(saved(book))
    assert cells_of(table, "built") == days
    assert [cell.value for cell in page_written(table, [0, 1, 2])["B"][1:]] == days


def test_a_number_too_large_for_its_date_format_is_kept(table_of, page_written):
    book = book_of([["n", "day"], [1, 20240131], [2, -1e6]])
    book.active["B2"].number_format = book.active["B3"].number_format = "yyyy-mm-dd"
    table = table_of(saved(book))
    assert cells_of(table, "day") == [20240131, -1e6]


def test_a_text_formula_needs_a_result_but_it_may_be_empty(table_of):
    book = book_of([["x", "note"], [1, '=""'], [2, "b"]])
    book.calculation.fullCalcOnLoad = False
    as_text = ('<c r="B2"', '<c r="B2" t="str"')
    assert cells_of(table_of(saved(book, as_text)), "note") == [None, "b"]
    with pytest.raises(TableError, match="B2 has no saved result, in column 'note'"):
        table_of(saved(book, as_text, ("<v />", "")))


def test_every_part_of_a_style_is_kept(table_of, page_written):
    parts = {
        "font": Font(name="Arial", italic=True),
        "fill": PatternFill("solid", "FFFF0000"),
        "border": Border(top=Side("thin")),
        "alignment": Alignment(horizontal="right"),
    }
    book = book_of(SMALL)
    for name, part in parts.items():
        setattr(book.active["B3"], name, part)
    cell = page_written(table_of(saved(book)), [1])["B2"]
    assert {name: getattr(cell, name) for name in parts} == parts


@pytest.mark.parametrize(
    "replacement",
    [
        ('<family val="2" />', '<family val="34" />'),
        ("<fill><patternFill /></fill>", "<fill />"),
        ('<cellStyle name="Normal"', "<cellStyle"),
        ("<xf ", '<xf xxid="1" '),
    ],
)
def test_styles_that_openpyxl_refuses(table_of, page_written, replacement):
    book = book_of(SMALL)
    book.active["A2"].font = Font(bold=True)
    page = page_written(table_of(saved(book, replacement, part=STYLES)), [0])
    assert (page["A2"].value, page["A2"].font.b, page["B2"].font.name) == (1.5, True, "Calibri")


def test_an_invalid_style_is_refused_only_where_it_is_written(table_of, page_written):
    book = book_of(SMALL)
    book.active["B3"].font = Font(color="FF123456")
    table = table_of(saved(book, ("FF123456", "red"), part=STYLES))
    assert page_written(table, [0])["B2"].value == "a"
    with pytest.raises(TableError, match=r"Column 'label' .* font is invalid"):
        page_written(table, [1])


def test_a_regional_date_format_is_kept(table_of, page_written):
    book = book_of([["n", "day"], [1, 45322]])
    book.active["B2"].number_format = "mm-dd-yy"
    table = table_of(saved(book, ('numFmtId="14"', 'numFmtId="31"'), part=STYLES))
    assert cells_of(table, "day") == [datetime(2024, 1, 31)]
    cell = page_written(table, [0])["B2"]
    assert (cell.value, cell._style.numFmtId) == (45322, 31)


def test_a_filter_that_openpyxl_refuses(table_of):
    rule = '<customFilters><customFilter val="a"/></customFilters>'
    rule = f'<autoFilter ref="A1:B3"><filterColumn colId="1">{rule}</filterColumn></autoFilter>'
    content = saved(book_of(SMALL), ("</sheetData>", f"</sheetData>{rule}"))
    assert cells_of(table_of(content), "x") == [1.5, 2.5]


def test_the_caller_chooses_the_header():
    content = saved(book_of([[], ["X1", "X2"], *SMALL]))
    source = read_workbook(content, None, lambda rows: rows.index(["x", "label"]))
    assert (list(source.columns), source.lines.tolist()) == (["x", "label"], [4, 5])


def test_a_sheet_with_no_header():
    source = read_workbook(saved(book_of([[1.5, "a"], [1.5, "a"]])), None, lambda rows: None)
    assert (list(source.columns), source.lines.tolist()) == (["column 1", "column 2"], [1, 2])
    grid = source.writer.render(Edit(added={"p": pa.array([0.25, 0.5])}))
    source.writer.save(stream := io.BytesIO(), grid)
    assert list(openpyxl.load_workbook(stream).active.values) == [(1.5, "a", 0.25), (1.5, "a", 0.5)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.1 + 0.2, float("nan"), float("inf")], [0.1 + 0.2, None, "inf"]),
        ([10**15 - 1, -(10**15), None], [10**15 - 1, "-1000000000000000", None]),
        ([Decimal("1.5"), Decimal("0.1234567890123456")], [1.5, "0.1234567890123456"]),
        (pa.array(["=A1", "#N/A", "007"]).dictionary_encode(), ["=A1", "#N/A", "007"]),
        ([True, False], [True, False]),
        ([date(2024, 1, 31), date(1887, 5, 2)], [datetime(2024, 1, 31), "1887-05-02"]),
        (
            [datetime(2024, 1, 31, 12, tzinfo=timezone(timedelta(hours=2)))],
            [datetime(2024, 1, 31, 10)],
        ),
        (pa.array([datetime(2024, 1, 31, 8)], pa.timestamp("ns")), [datetime(2024, 1, 31, 8)]),
        ([time(9, 30)], [time(9, 30)]),
        ([timedelta(hours=30)], [timedelta(hours=30)]),
        ([[1, 2]], ["[1, 2]"]),
    ],
)
def test_a_typed_table_becomes_a_sheet(values, expected):
    write_sheet(stream := io.BytesIO(), pa.table({"=x": values, "n": range(len(values))}))
    page = openpyxl.load_workbook(stream, data_only=True).active
    assert [cell.value for cell in page["A"]] == ["=x", *expected]


def test_text_that_xml_cannot_hold_is_read_back():
    texts = ["a\r\nb", "\x01", "_x0041_", " <&> "]
    write_sheet(stream := io.BytesIO(), pa.table({"text": texts, "n": range(4)}))
    assert read_workbook(stream.getvalue(), None).columns["text"].texts.to_pylist() == texts


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": pa.nulls(writing.MOST_ROWS)}, "1,048,577 rows"),
        ({str(at): pa.nulls(0) for at in range(writing.MOST_COLUMNS + 1)}, "16,385 columns"),
        ({"note": ["x" * 40_000]}, r"'note' .* 40,000 characters"),
        ({"due": pa.array([10**12], pa.timestamp("s"))}, "'due' has a date"),
    ],
)
def test_a_table_too_large_for_a_sheet(columns, message):
    with pytest.raises(TableError, match=message):
        write_sheet(stream := io.BytesIO(), pa.table(columns))
    assert not stream.getvalue()
