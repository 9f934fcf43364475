"""Small files that stand for huge tables."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rareclass.tables import TableError, limits

TOO_WIDE = limits.MOST_COLUMNS + 1
LONG = "x" * 10**6


def workbook(*places, merged=(), text="x"):
    """A sheet for each place, with a small table and a value there."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for place in places:
        page = book.create_sheet()
        page.append(["a", "b"])
        page.append(["TEXT", 1])
        page[place] = 1
    book.save(stream)
    ranges = "".join(f'<mergeCell ref="{each}"/>' for each in merged)
    return edited(
        stream, {"TEXT": text, "</sheetData>": f"</sheetData><mergeCells>{ranges}</mergeCells>"}
    )


def edited(stream, replacements):
    result = io.BytesIO()
    with zipfile.ZipFile(stream) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            content = source.read(name).decode()
            for old, new in replacements.items():
                content = content.replace(old, new)
            target.writestr(name, content)
    return result


def swollen_workbook():
    with zipfile.ZipFile(stream := workbook("B3"), "a") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.getinfo("xl/sharedStrings.xml").file_size = limits.MOST_WORKBOOK_BYTES
    return stream.getvalue()


def sharing_workbook(uses):
    """Below the table, cells that name a short string, 0, or a long one, 1."""
    rows = "".join(f'<row><c t="s"><v>{each}</v></c></row>' for each in uses)
    stream = edited(workbook("B2"), {"</row></sheetData>": f"</row>{rows}</sheetData>"})
    with zipfile.ZipFile(stream, "a") as archive:
        strings = f"<sst><si><t>short</t></si><si><t>{LONG}</t></si></sst>"
        archive.writestr("xl/sharedStrings.xml", strings)
    return stream.getvalue()


def parquet(columns, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, store_schema=False, write_statistics=False, **options)
    return stream.getvalue()


def repeated(n_rows):
    return pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int32), [LONG])


def listed(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


def shared_prefixes():
    text = pa.chunked_array([pa.array([LONG])] * 1000)
    return parquet({"a": text}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")


# Three limits are lowered, to keep the test quick, but still lie above the memory that may be used.
CAPPED = """
import sys
import rareclass.tables.parquet, rareclass.tables.workbook
from rareclass.tables import TableError, limits, read_table

limits.MOST_GZIP_BYTES = limits.MOST_PARQUET_TEXT_BYTES = 9 * 10**8
limits.MOST_PARQUET_CELLS = 10**8
for path in sys.argv[1:]:
    try:
        read_table(path)
    except TableError as error:
        print(error)
    status = dict(line.split(":") for line in open("/proc/self/status"))
    assert int(status["VmHWM"].split()[0]) < 800_000, path
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_input_past_a_limit_is_refused_in_little_memory(tmp_path):
    zeros = pa.chunked_array([np.zeros(10**6)] * 101)
    cases = [
        ("limit of 0.9 GB", gzip.compress(b"1,2\n" * 10**6) * 1000),
        ("100,001 columns", (",".join(["a"] * TOO_WIDE) + "\n").encode() * 3),
        ("100,001 columns", b"@attribute a real\n" * TOO_WIDE + b"@data\n1\n"),
        ("limit of 2 GB", swollen_workbook()),
        ("limit of 2 GB", sharing_workbook([1] * 2001)),
        ("limit of 2 GB", workbook("B3000", merged=["A2:A3000"], text=LONG).getvalue()),
        ("cell XFD1048576", workbook("XFD1048576").getvalue()),
        ("100,001 columns", parquet({str(at): pa.nulls(0) for at in range(TOO_WIDE)})),
        ("101,000,000 cells", parquet({"a": zeros})),
        ("limit of 0.9 GB", parquet({"a": repeated(1000)})),
        ("limit of 0.9 GB", parquet({"a": listed(repeated(1000))})),
        ("limit of 0.9 GB", parquet({"a": repeated(1000)}, row_group_size=100)),
        ("limit of 0.9 GB", shared_prefixes()),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, (_, content) in zip(paths, cases, strict=True):
        path.write_bytes(content)
    printed = subprocess.check_output([sys.executable, "-c", CAPPED, *paths], text=True)
    for (message, _), line in zip(cases, printed.splitlines(), strict=True):
        assert message in line


def test_one_long_text_among_many_short_ones_is_read(table_of):
    uses = [1] + [0] * 20_000
    assert table_of(sharing_workbook(uses)).labels("a").value_counts()["short"] == 20_000
    column = pa.DictionaryArray.from_arrays(uses, ["short", LONG])
    assert len(table_of(parquet({"a": column}))) == len(uses)


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("MOST_SHEET_CELLS", workbook("B30", "B30").getvalue(), "past the limit of 100 cells"),
        ("MOST_SHEET_CELLS", workbook("B30", merged=["A2:B30"] * 2).getvalue(), "116 cells"),
        ("MOST_PARQUET_CELLS", parquet({"a": listed(pa.array(range(101)))}), "101 cells"),
        (
            "MOST_PARQUET_TEXT_BYTES",
            parquet({"a": pa.array([b"ab"] * 51, pa.binary(2))}),
            "unpacks",
        ),
    ],
    ids=["sheets", "merged ranges", "items of lists", "bytes of a fixed length"],
)
def test_what_adds_up_to_a_limit(table_of, monkeypatch, limit, content, message):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(TableError, match=message):
        table_of(content)
