"""A comparison in plain words."""

import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rareclass._core.errors import listed
from rareclass.study.data import Facts
from rareclass.study.protocols import BASELINES, METRICS
from rareclass.study.significance import Pair

Comparison = Any  # the class in `results`, which imports this module

_WIDTH = 80
_MOST_SHOWN = 20
_MOST_CAUTIONS = 8
_BESIDE = ("average_precision", "roc_auc", "g_mean", "f1")
_THRESHOLD_FREE = ("average_precision", "roc_auc")


def title(result: Comparison, pair: Pair) -> str:
    method, classifier = result.plan.pair(*pair)
    return f"{classifier.title} with {method.title}"


def conclusion(result: Comparison) -> list[str]:
    best, metric = result.best, METRICS[result.metric]
    if best is None:
        if result.scores["error"].isna().all():
            return ["The Brier score needs probabilities, and none of these classifiers gives any."]
        return ["Nothing can be recommended, because no pair was scored on every fold."]
    row = result.leaderboard().loc[best]
    over = "" if len(result.design) == 1 else f" over {len(result.design)} data sets"
    interval = f" (95% interval {row['low']:.3f} to {row['high']:.3f})" * pd.notna(row["low"])
    sentences = [
        f"Use {title(result, best)}.",
        f"Its mean {metric}{over} is {row['mean']:.3f}{interval}.",
        *_on_rival(result, best),
        *_on_resampling(result, best),
    ]
    for name, facts in result.design.items():
        sentences += [
            f"In {name}: " * (len(result.design) > 1) + each
            for each in facts.cautions[:_MOST_CAUTIONS]
        ]
    if not result.beats_chance:
        sentences[0] = f"If you must choose, use {title(result, best)}."
        return [
            "No model is clearly better than chance, so the columns may say nothing about the "
            "label, or the rare rows are too few to show it.",
            *sentences,
        ]
    if best[0] == "none" and result.metric in _THRESHOLD_FREE and len(result.design) == 1:
        sentences += _on_threshold(result, best)
    return sentences


def _on_rival(result: Comparison, best: Pair) -> Iterator[str]:
    rival, behind = result.evidence.rival(), -result.leaderboard().loc[best, "lead"]
    if rival and best[0] in BASELINES and behind >= 0.0005:
        yield f"The lead of {title(result, rival)}, {behind:.3f}, is too unsure to prefer it."


def _on_resampling(result: Comparison, best: Pair) -> Iterator[str]:
    evidence, board = result.evidence, result.leaderboard()
    rival, resamplers = evidence.rival(), [p for p in evidence.complete() if p[0] not in BASELINES]
    if rival is None:
        yield "No baseline was scored, so this does not show that resampling helps."
        return
    if not resamplers:
        if not all(each.baseline for each in result.plan.methods):
            yield "No resampler was scored on every fold, so it is not known whether one helps."
        return
    top = resamplers[0] if best[0] in BASELINES else best
    lead, p_value = board.loc[top, ["lead", "p_value"]]
    test = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    if best == top:
        yield f"Resampling helps: it leads {title(result, rival)} by {lead:.3f} ({test})."
    elif lead < 0.0005:
        gap = "is level with" if lead > -0.0005 else f"is {-lead:.3f} behind"
        yield (
            f"Resampling did not help. The best try, {title(result, top)}, {gap} "
            f"{'it' if rival == best else title(result, rival)}."
        )
    else:
        doubt = f"that could be luck ({test})" if result.beats_chance else "that means little here"
        yield (
            f"Resampling did not clearly help. The best try, {title(result, top)}, leads "
            f"{'it' if rival == best else title(result, rival)} by {lead:.3f}, but {doubt}."
        )


def _on_threshold(result: Comparison, best: Pair) -> Iterator[str]:
    recalls = result.leaderboard()["recall"]
    plain, tuned = recalls[best], recalls.get(("threshold", best[1]), 0)
    if tuned > plain + 0.1:
        (facts,) = result.design.values()
        rows = "each class, on average," if facts.positive is None else "the positive rows"
        yield (
            f"For yes-or-no answers, tune its threshold: it then finds {tuned:.0%} of {rows} "
            f"instead of {plain:.0%}, at the price of more false alarms."
        )


def how_measured(result: Comparison) -> Iterator[str]:
    if len(result.design) > 1:
        yield (
            "Pairs are ordered by their mean rank over the data sets. Each p is from Wilcoxon's "
            "test against the best pair that resamples nothing, adjusted for the number of tries."
        )
        return
    (facts,) = result.design.values()
    if facts.n_folds == 1:
        yield f"{_classes(facts)} Scores are from a single fold, which cannot prove a lead."
    else:
        yield f"{_classes(facts)} Scores are means over {facts.n_folds} folds{_kept_apart(facts)}."
    yield (
        "Each p tests a lead over the best pair that resamples nothing. It allows for overlapping "
        "folds and for the number of tries."
    )
    if facts.left_out:
        yield f"Left out of the models: {listed(facts.left_out)}."


def _classes(facts: Facts) -> str:
    total = sum(facts.counts.values())
    if facts.positive is None:
        return f"The {len(facts.counts)} classes of the {total:,} rows count equally."
    count = facts.counts[facts.positive]
    rows = f"{count:,} of {total:,} rows ({count / total:.1%})"
    return f"The positive class is {facts.positive!r}: {rows}."


def _kept_apart(facts: Facts) -> str:
    rules = ["keep each group together"] * facts.by_group + ["test on later rows"] * facts.by_time
    return f" that {' and '.join(rules)}" if rules else ""


def summary(result: Comparison) -> str:
    blocks = [textwrap.fill(" ".join(result.conclusion()), _WIDTH), _leaderboard(result)]
    if len(result.design) > 1:
        picks = {name: result.on(name).best for name in result.design}
        lines = [
            f"  {name}: {title(result, pair) if pair else 'failed'}" for name, pair in picks.items()
        ]
        blocks.append("\n".join(["On each data set alone:", *lines]))
    if failures := list(_failures(result)):
        blocks.append(
            "\n".join(textwrap.fill(each, _WIDTH, subsequent_indent="  ") for each in failures)
        )
    return "\n\n".join([*blocks, textwrap.fill(" ".join(how_measured(result)), _WIDTH)])


def _leaderboard(result: Comparison) -> str:
    board = result.leaderboard()
    shown = board[[at < _MOST_SHOWN or pair == result.best for at, pair in enumerate(board.index)]]
    failed = set(result.failures().set_index(["method", "classifier"]).index)
    beside = [name for name in _BESIDE if name != result.metric][:2]
    rows = [
        {
            " ": "*" if pair == result.best else "",
            "method": pair[0],
            "classifier": pair[1],
            METRICS[result.metric]: "failed" if pair in failed else _with_interval(row),
            "p": _number(row["p_value"]),
            **{METRICS[name]: "" if pair in failed else _number(row[name]) for name in beside},
        }
        for pair, row in shown.iterrows()
    ]
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths, strict=False)).rstrip() for line in cells]
    if len(shown) < len(board):
        lines.append(f"   and {len(board) - len(shown)} more")
    return "\n".join(lines)


def _with_interval(row: pd.Series) -> str:
    if pd.isna(row["mean"]):
        return "no probabilities"
    return f"{row['mean']:.3f}" + f" ({row['low']:.2f} to {row['high']:.2f})" * pd.notna(row["low"])


def _number(value: float) -> str:
    return "" if pd.isna(value) else f"{value:.3f}"


def _failures(result: Comparison) -> Iterator[str]:
    groups = result.failures().groupby(["dataset", "method", "error"], sort=False)
    for (dataset, method, error), rows in groups:
        where = f" of {dataset}" if len(result.design) > 1 else ""
        yield (
            f"Failed: {method} with {', '.join(rows['classifier'])}, on {rows['folds'].max()} of "
            f"the {result.design[dataset].n_folds} folds{where}. {error}"
        )
