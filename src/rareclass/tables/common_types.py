"""One type for each column of a text table, when its batches are written in another format."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.errors import TableError
from rareclass.schema.cells import Parsing
from rareclass.schema.missing import missing_among_values
from rareclass.schema.raw import by_column
from rareclass.tables.table import Table

MapBatches = Callable[[Callable[[Table], Any]], Iterable[Any]]


class _Kind(NamedTuple):
    """What one batch makes of a column. `parsing` is None if the column is ambiguous there."""

    type: pa.DataType
    parsing: Parsing | None


@dataclass(frozen=True)
class CommonTypes:
    """A column whose batches disagree, as numbers do with words, is text in all of them."""

    types: dict[str, pa.DataType]
    #: What some batches show, and others need.
    shown: dict[str, str]

    @classmethod
    def of(cls, map_batches: MapBatches) -> CommonTypes:
        kinds, shown = _survey(map_batches, {}), {}
        parsings = [kind.parsing for each in kinds.values() for kind in each]
        if None in parsings:
            for option in ("decimal", "dates"):
                if len(found := _values(parsings, option)) == 1:
                    shown[option] = found.pop()
            kinds = _survey(map_batches, shown) if shown else kinds
        return cls({name: _common(each) for name, each in kinds.items()}, shown)

    def cells(self, batch: Table, name: str) -> pa.ChunkedArray:
        cells, kind = _told(batch, self.shown).typed_cells(name), self.types[name]
        if cells.type == kind:
            return cells
        if cells.null_count == len(cells):
            return pa.chunked_array([pa.nulls(len(cells), kind)])
        if kind != pa.string():
            return cells.cast(kind, safe=False)
        texts = pc.utf8_trim_whitespace(batch.source.columns[name].as_text)
        return pc.if_else(missing_among_values(texts), None, texts)


def _told(batch: Table, shown: dict[str, str]) -> Table:
    if not shown:
        return batch
    origin = batch.origin
    decimal, dates = origin.decimal or shown.get("decimal"), origin.dates or shown.get("dates")
    return Table(replace(origin, decimal=decimal, dates=dates), batch.source, batch.files)


def _survey(map_batches: MapBatches, shown: dict[str, str]) -> dict[str, set[_Kind]]:
    kinds: dict[str, set[_Kind]] = defaultdict(set)
    for by_name in map_batches(partial(_kinds_by_name, shown)):
        for name, found in by_name.items():
            kinds[name] |= found
    return kinds


def _kinds_by_name(shown: dict[str, str], batch: Table) -> dict[str, set[_Kind]]:
    return by_column(partial(_kinds, _told(batch, shown)), batch.names, len(batch))


def _kinds(batch: Table, name: str) -> set[_Kind]:
    """Empty if the column is."""
    cells = batch.typed_cells(name)
    if cells.null_count == len(cells):
        return set()
    try:
        return {_Kind(cells.type, batch.parsed(name).parsing)}
    except TableError, pa.ArrowInvalid:
        return {_Kind(cells.type, None)}


def _values(parsings: Iterable[Parsing | None], option: str) -> set[str]:
    return {value for each in parsings if each and (value := getattr(each, option))}


def _common(kinds: set[_Kind]) -> pa.DataType:
    types, parsings = {kind.type for kind in kinds}, [kind.parsing for kind in kinds]
    if any(len(_values(parsings, option)) > 1 for option in ("decimal", "dates", "unit")):
        return pa.string()
    if len(units := {each.unit for each in parsings if each}) > 1 and "%" in units:
        return pa.string()
    if len(types) > 1 and types <= {pa.int64(), pa.uint64(), pa.float64()}:
        return pa.float64() if pa.float64() in types else pa.string()
    if len(types) > 1 and any(map(pa.types.is_timestamp, types)):
        types.discard(pa.date32())
    return pa.string() if len(types) > 1 else next(iter(types), pa.float64())
