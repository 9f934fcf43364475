"""Compare methods on files: the work behind `rareclass compare`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rareclass._core.threads import within_n_jobs
from rareclass.study.comparing import about, compare
from rareclass.study.data import Dataset
from rareclass.study.results import Comparison
from rareclass.tables import Table, TableError
from rareclass.tables.atomic import PathLike, check_outputs, replacing
from rareclass.tables.suffixes import check_csv_name
from rareclass.workflows.labelled import Labelled


@dataclass(frozen=True)
class Compared:
    """What `compare_files` found."""

    comparison: Comparison
    similar_labels: list[tuple[str, str]]  # pairs that may be one class


@within_n_jobs
def compare_files(
    tables: Sequence[Table],
    *,
    target: str | None = None,
    positive: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    output: PathLike | None = None,
    report: PathLike | None = None,
    store: PathLike | None = None,
    **options: Any,
) -> Compared:
    """`compare` for tables from `rareclass.tables.read_table`. Each is a data set.

    Parameters
    ----------
    tables : list of Table
    target, group, time, weight : str, optional
        Column names. A KEEL file names its own target, and `sample_weight` is the default weight.
    ignore, categorical : lists of column names
    output, report : path, optional
        For the scores as CSV, and for the HTML page. Neither may be an input.
    positive, alike, store, **options
        As for `compare`.
    """
    inputs = [table.path for table in tables]
    check_outputs({"scores": output, "report": report, "store": store}, inputs)
    if output is not None:
        check_csv_name(output)
    read = {
        name: Labelled.of(table, target, ignore, categorical, weight)
        for name, table in zip(_names(tables), tables, strict=True)
    }
    datasets = {
        name: _as_dataset(data, positive, data.beside(group, time)) for name, data in read.items()
    }
    try:
        result = compare(datasets, store=store, **options)
    except ValueError as error:
        for name, data in read.items():
            if len(read) == 1 or about(name) in getattr(error, "__notes__", ()):
                with data.explaining():
                    raise
        raise
    design = {
        name: replace(facts, left_out=dict.fromkeys(read[name].ignored, "ignored") | facts.left_out)
        for name, facts in result.design.items()
    }
    result = replace(result, design=design)
    if output is not None:
        with replacing(output, inputs) as stream:
            result.scores.to_csv(stream, index=False)
    if report is not None:
        result.to_html(report)
    return Compared(result, [pair for data in read.values() for pair in data.similar_labels])


def _as_dataset(data: Labelled, positive: str | None, beside: dict[str, Any]) -> Dataset:
    names = dict.fromkeys([*data.features, *beside.values()])
    parsed = data.table.parse([*names], data.categorical)
    X = pd.DataFrame({name: column.values for name, column in parsed.items()})
    ignored = [name for name in data.ignored if name not in names and data.is_readable(name)]
    X = X.join(data.table.frame(ignored))  # one of them may name repeated people
    return Dataset(
        X,
        data.y,
        positive=data.find_class(positive),
        ignore=ignored,
        categorical=data.categorical,
        **beside,
    )


def _names(tables: Sequence[Table]) -> list[str]:
    if not tables:
        raise TableError("Name a file to compare methods on.")
    if len({table.path.resolve() for table in tables}) < len(tables):
        raise TableError("A file is given twice, and would count as two data sets.")
    names = [table.path.with_name(table.path.name.removesuffix(".gz")).stem for table in tables]
    if len(set(names)) < len(names):
        names = [str(table.path) for table in tables]
    # A spreadsheet would take these for formulas.
    return ["./" * name.lstrip().startswith(("=", "+", "-", "@")) + name for name in names]
