"""Record what each column holds in training, so that new rows can be compared with it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareclass._core.arrays import Floats, Integers
from rareclass.schema.schema import CODED, QUANTILES, Column, Role
from rareclass.schema.typed import TypedTable

SAMPLED_ROWS = 4096
_LEAST_VALUES = 10  # for quantiles
_EARLIER = 0.8  # the share of the rows that come before the last ones
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def described(table: TypedTable) -> TypedTable:
    """With each column's range and shares, and without the columns that never change."""
    schema, numbers = table.schema, table.numbers
    columns = dict(schema.columns)
    for at, codes in table.codes.items():
        columns[at] = _with_shares(schema[at], codes)
    for at, texts in table.texts.items():
        columns[at] = replace(
            schema[at], missing=count_blank(texts) / len(table), n_rows=len(table)
        )
    if not table.is_sparse:
        sample = _sample(numbers)
        shares = np.isnan(numbers).mean(axis=0), (sample == 0).mean(axis=0)
        summaries = np.fmin.reduce(numbers), np.fmax.reduce(numbers), *shares
        magnitudes = np.where(sample == 0, np.nan, abs(sample))
        facts = np.transpose(summaries), _quantiles(sample), _quantiles(magnitudes)
        for at, summary, quantiles, sizes in zip(schema.measured.tolist(), *facts, strict=True):
            columns[at] = _with_range(schema[at], len(table), summary, quantiles, sizes)
    result = replace(schema, columns=columns)
    if len(result.measured) < len(schema.measured):
        numbers = numbers.take(schema.measured.searchsorted(result.measured), axis=1)
    varying = {at: table.codes[at] for at in result.having(*CODED)}
    return TypedTable(result, numbers, varying, table.texts)


def count_blank(texts: pa.Array) -> int:
    return texts.null_count + pc.sum(pc.equal(texts, ""), min_count=0).as_py()


def _sample(numbers: Floats) -> Floats:
    """Rows spread evenly over the table. A fixed stride could meet the same hour of every day."""
    if len(numbers) <= SAMPLED_ROWS:
        return numbers
    return numbers[(np.arange(SAMPLED_ROWS) * _GOLDEN_RATIO % 1 * len(numbers)).astype(int)]


def _quantiles(sample: Floats) -> list[tuple[float, ...]]:
    """For each column, values that occur in it. `np.nanquantile` is slow on many columns."""
    ordered = np.sort(sample.T)
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    places = np.outer(counts - 1, QUANTILES).round().astype(int)
    found = np.take_along_axis(ordered, places, axis=1).tolist()
    return [
        tuple(each) if n >= _LEAST_VALUES else () for each, n in zip(found, counts, strict=True)
    ]


def _with_shares(column: Column, codes: Integers) -> Column:
    missing, *shares = (np.bincount(codes + 1) / len(codes)).tolist()
    role = Role.CONSTANT if max([missing, *shares]) == 1 else column.role
    earlier, last = np.split(codes, [int(_EARLIER * len(codes))])
    # Levels are numbered in the order of their first rows.
    novelty = float(np.mean(last > earlier.max(initial=-1)))
    return replace(
        column, role=role, shares=tuple(shares), missing=missing, n_rows=len(codes), novelty=novelty
    )


def _with_range(
    column: Column,
    n_rows: int,
    summary: Floats,
    quantiles: tuple[float, ...],
    magnitudes: tuple[float, ...],
) -> Column:
    """A single value with gaps is no constant, as the gaps may tell."""
    low, high, missing, zeros = summary.tolist()
    if missing == 1:
        return replace(column, role=Role.CONSTANT, missing=missing)
    return replace(
        column,
        role=Role.CONSTANT if low == high and not missing else column.role,
        low=low,
        high=high,
        missing=missing,
        n_rows=n_rows,
        zeros=zeros,
        quantiles=quantiles,
        magnitudes=magnitudes,
    )


def described_by(table: TypedTable, others: TypedTable) -> TypedTable:
    """A biased sample, with the shares and quantiles of `others`, which are an unbiased one."""
    columns, fair = dict(table.schema.columns), described(others).schema
    for at in [*table.schema.measured.tolist(), *table.texts]:
        kept = {key: getattr(columns[at], key) for key in ("role", "low", "high")}
        columns[at] = replace(fair[at], **kept)
    for at, codes in others.codes.items():
        missing, *counts, _ = np.bincount(codes + 1, minlength=len(columns[at].levels) + 2).tolist()
        shares = [count / len(codes) for count in counts]
        columns[at] = replace(
            columns[at], shares=tuple(shares), missing=missing / len(codes), n_rows=len(codes)
        )
    return replace(table, schema=replace(table.schema, columns=columns))
