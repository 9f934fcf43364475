import pytest

from rareclass.tables import read_table


@pytest.fixture
def table_of(tmp_path):
    """Save text or bytes as `input.csv`, and read it."""

    def read(content, **options):
        path = tmp_path / "input.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture
def with_cells(table_of):
    """A table whose column `x` holds these cells, from line 2 on."""

    def read(cells, **options):
        rows = "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
        return table_of("n;x\n" + rows, **options)

    return read


@pytest.fixture
def written(tmp_path):
    """The bytes that a table writes to `output.txt`."""

    def write(table, *arguments):
        table.write(tmp_path / "output.txt", *arguments)
        return (tmp_path / "output.txt").read_bytes()

    return write
