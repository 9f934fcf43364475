"""Finished results in an SQLite file, so that a study resumes where it stopped."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from rareclass.tables.atomic import PathLike, check_output, is_stream

FORMAT = 1
_APPLICATION = int.from_bytes(b"RaCl")
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS results (
    key TEXT PRIMARY KEY,
    dataset TEXT NOT NULL,
    method TEXT NOT NULL,
    classifier TEXT NOT NULL,
    fold INTEGER NOT NULL,
    parameters TEXT NOT NULL,
    outcome TEXT NOT NULL,
    finished TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
COMMIT;
"""
_NAMES = ("dataset", "method", "classifier", "fold", "parameters")
_PATIENCE = 60  # seconds to wait for another study that writes to the same store
_MOMENT = 0.2  # seconds that SQLite waits at a time, during which Ctrl-C is not heard


def _patiently(action: Callable[..., Any], *arguments: Any) -> Any:
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return action(*arguments)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


class Store:
    """Outcomes by key. `open_store` makes one."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, key: str) -> dict[str, Any] | None:
        query = "SELECT outcome FROM results WHERE key = ?"
        found = _patiently(self._connection.execute, query, [key])
        return next((json.loads(outcome) for (outcome,) in found), None)

    def add(self, results: Iterable[tuple[str, dict[str, Any], dict[str, Any]]]) -> None:
        """Each is a key, the names that `stored_scores` shows, and the outcome. All or none."""
        rows = [
            (key, *(names[each] for each in _NAMES), json.dumps(outcome))
            for key, names, outcome in results
        ]
        _patiently(self._insert, rows)

    def _insert(self, rows: list[tuple[Any, ...]]) -> None:
        with self._connection:
            self._connection.executemany(
                f"INSERT OR REPLACE INTO results (key, {', '.join(_NAMES)}, outcome) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                rows,
            )


@contextmanager
def open_store(path: PathLike) -> Iterator[Store]:
    """Creates the store if the file is absent or empty. Any other file is refused untouched."""
    check_output(path)
    if is_stream(path):
        raise ValueError(f"Cannot keep a store in {path}: it is not an ordinary file.")
    with _connected(Path(path)) as connection:
        _patiently(connection.executescript, _SCHEMA)
        yield Store(connection)


def stored_scores(path: PathLike) -> pd.DataFrame:
    """Every result in a study store, oldest first, whatever data or release it came from.

    It has the columns of `Comparison.scores`, but `finished` (UTC) in place of `error`.
    """
    if not Path(path).is_file():
        raise ValueError(f"There is no study store at {path}.")
    columns = [*_NAMES, "finished"]
    with _connected(Path(path)) as connection:
        query = f"SELECT {', '.join(columns)}, outcome FROM results ORDER BY rowid"
        rows = [(row[:-1], json.loads(row[-1])) for row in _patiently(connection.execute, query)]
    scores = pd.DataFrame([each["scores"] | {"time": each["seconds"]} for _, each in rows])
    return pd.DataFrame([names for names, _ in rows], columns=columns).join(scores)


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        if path.exists():
            _refuse_foreign(path)
        with closing(sqlite3.connect(path.absolute(), timeout=_MOMENT)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise ValueError(f"Cannot use the study store {path}: {error}.") from error


def _refuse_foreign(path: Path) -> None:
    # From the header's bytes: SQLite itself may recover or checkpoint a file that it opens.
    try:
        with path.open("rb") as stream:
            header = stream.read(100)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    is_sqlite = header.startswith(b"SQLite format 3\0")
    if header and not (is_sqlite and int.from_bytes(header[68:72]) == _APPLICATION):
        kind = "another program's SQLite file" if is_sqlite else "not a study store"
        raise ValueError(f"{path} is {kind}. It was left as it is. Give another name.")
    if (found := int.from_bytes(header[60:64])) > FORMAT:
        raise ValueError(
            f"{path} is a study store of format {found}, and this release reads up to {FORMAT}. "
            "It was left as it is. Upgrade rareclass."
        )
