"""Outputs that are no regular file."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from rareclass.tables import TableError
from rareclass.tables.atomic import replacing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs /dev and named pipes")
SMALL = "a,b\n1,x\n2,y\n"


def test_standard_output_is_appended_to_and_gets_no_summary(table_of, tmp_path):
    log = tmp_path / "run.log"
    log.write_text("first line\n")
    words = ["resample", table_of(SMALL).path, "--target=b", "--method=rus", "-o", "/dev/stdout"]
    with log.open("a") as stream:
        command = [sys.executable, "-m", "rareclass", *words]
        done = subprocess.run(command, stdout=stream, stderr=subprocess.PIPE, check=True)
    assert log.read_text() == "first line\n" + SMALL
    assert b"Wrote 2 rows" in done.stderr


def test_an_open_file_is_appended_to_unless_it_is_the_input(table_of, tmp_path):
    table, log = table_of(SMALL), tmp_path / "run.log"
    log.write_text("first line\n")
    with log.open("a") as stream:
        table.write(f"/dev/fd/{stream.fileno()}", [1])
    assert log.read_text() == "first line\na,b\n2,y\n"
    with table.path.open("a") as stream, pytest.raises(TableError, match="is the input"):
        table.write(f"/dev/fd/{stream.fileno()}", [1])


@pytest.mark.parametrize(("name", "read"), [("a.csv", pd.read_csv), ("a.parquet", pd.read_parquet)])
def test_a_named_pipe(table_of, tmp_path, name, read):
    os.mkfifo(pipe := tmp_path / name)
    table = table_of(SMALL)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(table.write, pipe, [1])
        received = pipe.read_bytes()
        writing.result()
    assert read(io.BytesIO(received)).to_dict("list") == {"a": [2], "b": ["y"]}
    assert pipe.is_fifo()


def test_a_pipe_gets_nothing_from_a_failed_write():
    reader, writer = os.pipe()

    def fail_midway():
        with replacing(f"/dev/fd/{writer}") as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    os.close(writer)
    with os.fdopen(reader, "rb") as stream:
        assert stream.read() == b""


def test_the_null_device(table_of):
    table_of(SMALL).write(os.devnull, [0])
    assert Path(os.devnull).is_char_device()
