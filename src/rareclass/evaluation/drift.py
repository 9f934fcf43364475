"""New rows compared with the training table: which columns drifted, and which are broken."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareclass._core.arrays import Integers
from rareclass._core.phrases import percent, quoted
from rareclass.evaluation import damage
from rareclass.evaluation.row_summary import Numbers, RowSummary
from rareclass.schema import Column, Role, Schema, TypedTable
from rareclass.schema.describing import SAMPLED_ROWS
from rareclass.schema.schema import QUANTILES

__all__ = ["Finding", "RowSummary", "check_rows", "findings"]

_MATTERS = 0.05  # of the model's importance, for one column
_MATTER_TOGETHER = 0.25
_LEAST_DRIFT = 0.1
_SELECTED = 0.2  # a drift of this size suggests that rows were picked
_PICKED_SHARE, _PICKED_ROWS = 0.05, 500
_PICKED_GAPS = 40  # rows are seldom picked for their gaps, while columns are often lost
_LUCK = 2.0  # two samples of one distribution differ by more in under one case of 1,000
_COMMON_LEVEL = 0.02
_ASSUMED_ROWS = 500  # in training, if the schema does not say


@dataclass(frozen=True)
class Finding:
    """One way in which a column of new rows differs from the training table.

    Attributes
    ----------
    column : name
    is_broken : bool
        Whether the column is plainly damaged, and matters to the model.
    message : str
        A sentence that names the column. `str(finding)` gives it too.
    kind : str
        "empty", "units", "constant" or "unknown" for damage, and otherwise "drift".
    size : float
        From 0 to 1: the share of the rows that would have to change to match training.
    importance : float
        The column's share of the model's importance.
    """

    column: Hashable
    is_broken: bool
    message: str
    kind: str
    size: float
    importance: float

    def __str__(self) -> str:
        return self.message


def check_rows(
    schema: Schema,
    table: TypedTable,
    importance: Mapping[Any, float],
    may_be_new: Collection[Hashable] = (),
) -> list[Finding]:
    """`findings` for a table that is in memory."""
    return findings(schema, RowSummary.of(schema, table), importance, may_be_new)


def findings(
    schema: Schema,
    summary: RowSummary,
    importance: Mapping[Any, float],
    may_be_new: Collection[Hashable] = (),
) -> list[Finding]:
    """At most one finding for each column: the broken first, then by size times importance.

    Columns in `may_be_new`, such as people or periods, are checked for gaps only.
    """
    drifts, damages = {}, {}
    for at in sorted(summary.gaps) if summary.n_rows else ():
        is_new = schema[at].name in may_be_new
        if change := max(_drifts(schema[at], summary, at, is_new), default=None):
            drifts[at] = change
        if sign := _damage(schema[at], summary, at, is_new):
            damages[at] = sign
    shares = {at: float(importance.get(schema.names[at], 0.0)) for at in drifts | damages}
    moved = [at for at, (size, _) in drifts.items() if size > _SELECTED and at not in damages]
    is_selection = sum(shares[at] for at in moved) >= 2 * _MATTERS
    found = []
    for at, share in shares.items():
        # Where nothing was measured, the rows are few and all of them are damaged.
        kind, (size, problem) = "drift", drifts.get(at, (1.0, ""))
        if at in damages and not _is_explained(damages[at], schema[at], summary, is_selection):
            kind, problem, _ = damages[at]
        if problem:
            message = f"Column {quoted(schema.names[at])} {problem}."
            found.append(Finding(schema.names[at], False, message, kind, float(size), share))
    if summary.n_rows >= damage.LEAST_ROWS:
        found = _judged(found, max(importance.values(), default=0.0))
    return sorted(found, key=lambda each: (not each.is_broken, -each.size * each.importance))


def _judged(found: list[Finding], largest: float) -> list[Finding]:
    """Damage breaks the rows if it is in a column that matters, or in many lesser ones."""
    damaged = [each for each in found if each.kind != "drift" and each.importance > 0]
    if sum(each.importance for each in damaged) < _MATTER_TOGETHER:
        damaged = [each for each in damaged if each.importance >= min(_MATTERS, largest / 2)]
    broken = {each.column for each in damaged}
    return [replace(each, is_broken=each.column in broken) for each in found]


def _damage(column: Column, summary: RowSummary, at: int, is_new: bool) -> damage.Damage | None:
    if (sign := damage.emptied(column, summary.gaps[at], summary.n_rows)) or is_new:
        return sign
    if at in summary.numbers:
        numbers = summary.numbers[at]
        return damage.flattened(column, numbers) or damage.rescaled(column, numbers)
    return damage.unknown(column, summary.levels[at]) if at in summary.levels else None


def _is_explained(
    sign: damage.Damage, column: Column, summary: RowSummary, is_selection: bool
) -> bool:
    """Whether these may be picked rows, such as the risky ones, of a kind that training had.

    Such rows are few, or differ in other columns too. Damage leaves the other columns alone.
    """
    n_old = column.n_rows or _ASSUMED_ROWS
    if summary.n_rows > 3 * sign.precedent * n_old:
        return False
    few = _PICKED_GAPS if sign.kind == "empty" else min(_PICKED_SHARE * n_old, _PICKED_ROWS)
    return is_selection or summary.n_rows <= few


def _drifts(
    column: Column, summary: RowSummary, at: int, is_new: bool
) -> Iterator[tuple[float, str]]:
    """The size and the wording of each change that is both large and beyond luck."""
    n_old = column.n_rows or _ASSUMED_ROWS
    gaps = summary.gaps[at] / summary.n_rows
    if (size := abs(gaps - column.missing)) > _tolerance(summary.n_rows, n_old):
        yield size, f"is empty in {_against(gaps, column.missing)}"
    if is_new or gaps == 1 or column.role is Role.DATE:
        return
    n_old = max(1, round(n_old * (1 - column.missing)))
    if at in summary.numbers and column.quantiles:
        yield from _number_drift(column, summary.numbers[at], n_old)
    if at in summary.levels and column.shares:
        yield from _level_drift(column, summary.levels[at], n_old)


def _tolerance(n_new: int, n_old: int, n_levels: int = 0) -> float:
    """The more levels there are, the further apart two honest samples lie."""
    error = np.sqrt(1 / n_new + 1 / min(n_old, SAMPLED_ROWS))
    return max(_LEAST_DRIFT, (_LUCK + 0.3 * np.sqrt(n_levels)) * error)


def _number_drift(column: Column, new: Numbers, n_old: int) -> Iterator[tuple[float, str]]:
    """Kolmogorov's distance, as far as the training quantiles show it."""
    # With ties, training had at most this share under a quantile, and at least it up to there.
    lower, higher = new.below / new.count - QUANTILES, QUANTILES - new.up_to / new.count
    if (size := max(lower.max(), higher.max())) <= _tolerance(new.count, n_old):
        return
    if lower.max() > higher.max():
        at = int(lower.argmax())
        side, now, most = "under", new.below[at] / new.count, QUANTILES[at]
    else:
        at = int(higher.argmax())
        side, now, most = "over", 1 - new.up_to[at] / new.count, 1 - QUANTILES[at]
    value = column.quantiles[at] + column.origin
    limit = f"{value:.6g}" if abs(value) < 1e4 else f"{value:,.0f}"
    if column.role is not Role.NUMBER:
        limit = f"{24 * value:.3g} hours"
    before = f"at most {percent(most)}" if most else "next to none"
    yield size, f"is {side} {limit} in {percent(now)} of its values, against {before} in training"


def _level_drift(column: Column, counts: Integers, n_old: int) -> Iterator[tuple[float, str]]:
    """The total variation distance. Scarce levels count as one."""
    old, now = np.array(column.shares) / (1 - column.missing), counts / counts.sum()
    common = np.flatnonzero(old >= _COMMON_LEVEL)
    changes = now[common] - old[common]
    size = (abs(changes).sum() + abs(changes.sum())) / 2
    if not damage.expects_new_levels(column):
        size = max(size, now[-1] - (1 - old.sum()))
    if size <= _tolerance(int(counts.sum()), n_old, len(common) + 1):
        return
    if now[-1] >= size / 2:
        yield size, f"holds a category that training never saw in {percent(now[-1])} of its values"
    else:
        code = int(abs(now[:-1] - old).argmax())
        level = (
            column.levels[code].lower() if column.role is Role.FLAG else quoted(column.levels[code])
        )
        yield size, f"is {level} in {_against(now[code], old[code])}"


def _against(now: float, before: float) -> str:
    return f"{percent(now)} of the rows, against {percent(before)} in training"
