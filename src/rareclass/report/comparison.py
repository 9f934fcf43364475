"""The report on a comparison."""

from collections.abc import Iterator
from statistics import fmean

import pandas as pd

from rareclass import plots
from rareclass._core.phrases import counted
from rareclass.diagnosis.sections import Section
from rareclass.report.outline import Outline, Part, Picture
from rareclass.study import summary
from rareclass.study.methods import Method
from rareclass.study.protocols import BASELINES, METRICS
from rareclass.study.results import Comparison
from rareclass.study.significance import Pair

_MOST_LEADERS = 20
_MOST_ROWS = 100
_BESIDE = ("precision", "recall", "f1", "g_mean", "roc_auc", "average_precision", "brier")
_CURVES = {
    "precision_recall": "The share of alarms that are right, as more of the class is found. "
    "Higher is better.",
    "roc": "The share of the class that is found, as false alarms grow. Higher is better.",
    "calibration": "Probabilities can be taken at face value where they follow the diagonal.",
}


def outline(result: Comparison) -> Outline:
    parts = list(_failures(result))
    if result.best is not None:
        board = result.leaderboard().dropna(subset="mean")
        leaders = board[
            (board.reset_index().index < _MOST_LEADERS) | board.index.isin([result.best])
        ]
        parts.append(_leaderboard(result, result.best, leaders, len(board)))
        if len(result.design) == 1:
            parts.append(_curves(result, result.best))
        else:
            parts += _ranks(result, result.best)
        parts.append(_metrics(result.best, leaders))
    if len(result.design) > 1:
        parts.append(_each_alone(result))
    parts += [_measuring(result), _names(result)]
    first, *others = result.design
    subject = counted(len(result.design), "data set") if others else first
    title = "Comparison of methods" + f" on {subject}" * (subject != "data")
    return Outline(title, result.conclusion(), parts)


def _failures(result: Comparison) -> Iterator[Part]:
    points = []
    for error, rows in result.failures().groupby("error", sort=False):
        pairs = ", ".join(dict.fromkeys(map(_name, rows[["method", "classifier"]].to_numpy())))
        where = f", on {', '.join(rows['dataset'].unique())}" * (len(result.design) > 1)
        points.append(f"{pairs}{where}. {error}")
    if len(points) > _MOST_LEADERS:
        points[_MOST_LEADERS:] = [f"And {len(points) - _MOST_LEADERS:,} more."]
    if points:
        note = "A pair that failed on any fold is not recommended, and has no mean score."
        yield Part(Section("What failed", note, points=points), is_warning=True)


def _leaderboard(result: Comparison, best: Pair, leaders: pd.DataFrame, n_scored: int) -> Part:
    metric, rival = METRICS[result.metric], result.evidence.rival()
    order = metric if len(result.design) == 1 else f"their mean rank in {metric}"
    note = f"Pairs of method and classifier by {order}, best first. The one in bold is advised."
    if best != leaders.index[0]:
        note += " Those above it do not lead by enough to be sure of."
    if rival is not None:
        note += f" Lead is the gain over {_name(rival)}, the best pair that resamples nothing."
    if n_scored > len(leaders):
        note += f" These are {len(leaders)} of {n_scored}."
    rows = [
        (
            _name(pair),
            f"{row['mean']:.3f}",
            " to ".join(map(_figure, row[["low", "high"]].dropna())),
            "" if pair == rival else _figure(row["lead"], "+z.3f"),
            "<0.001" if row["p_value"] < 0.001 else _figure(row["p_value"]),
        )
        for pair, row in leaders.iterrows()
    ]
    guessing = {"roc_auc": 0.5, "mcc": 0.0, "average_precision": _rate(result)}
    chance = guessing.get(result.metric)
    picture = Picture.of(
        f"Mean {metric} with its 95% interval. The diamond marks {_name(best)}"
        + ("." if chance is None else ", and the dashed line what guessing scores."),
        _height(len(leaders)),
        plots.intervals,
        leaders.set_axis(map(_name, leaders.index)),
        highlight=_name(best),
        reference=chance,
        xlabel=_capital(metric) + " (lower is better)" * (result.metric == "brier"),
    )
    section = Section("Leaderboard", note, ["Pair", "Mean", "95% interval", "Lead", "p"], rows)
    return Part(section, [picture], marked=leaders.index.get_loc(best))


def _curves(result: Comparison, best: Pair) -> Part:
    (facts,) = result.design.values()
    complete = result.evidence.complete()
    resampler = next((pair for pair in complete if pair[0] not in BASELINES), best)
    shown = [pair for pair in (best, ("none", best[1]), resampler) if pair in complete]
    curves = {_name(pair): result.curves(*pair) for pair in shown}
    pictures = [
        Picture.of(caption, 3.4, plots.curves, kind, named, rate=_rate(result))
        for kind, caption in _CURVES.items()
        if (named := {name: own[kind] for name, own in curves.items() if kind in own})
    ]
    note = "On held-out rows, over all folds" + " and classes" * (facts.positive is None) + "."
    return Part(Section("Curves", note), pictures)


def _ranks(result: Comparison, best: Pair) -> Iterator[Part]:
    method, classifier = best
    scores, ranks = result.table(classifier), result.ranks()
    if (n_methods := scores.shape[1]) < 2:
        return
    pictures = [
        Picture.of(
            f"Mean ranks with {classifier}.",
            _height(n_methods) + 0.2,
            plots.critical_difference,
            scores,
        ),
        Picture.of(
            f"How often {method} does better than each other method, with {classifier}.",
            _height(n_methods) + 0.2,
            plots.win_tie_loss,
            scores,
            method,
        ),
    ]
    ranks = ranks.sort_values(classifier, kind="stable")
    rows = [(name, *(_figure(rank, ".2f") for rank in row)) for name, row in ranks.iterrows()]
    note = "Each method's mean rank over the data sets, with each classifier. 1 is best."
    section = Section("Ranks", note, ["Method", *ranks.columns], rows)
    yield Part(section, pictures, marked=ranks.index.get_loc(method))


def _metrics(best: Pair, leaders: pd.DataFrame) -> Part:
    header = ["Pair", *(_capital(METRICS[name]) for name in _BESIDE), "Seconds"]
    rows = [
        (_name(pair), *map(_figure, row[list(_BESIDE)]), _figure(row["time"], ".2f"))
        for pair, row in leaders.iterrows()
    ]
    note = (
        "Means over the folds. Recall is the share of the class that is found, and precision the "
        "share of alarms that are right. For the Brier score, lower is better."
    )
    return Part(Section("Other metrics", note, header, rows), marked=leaders.index.get_loc(best))


def _each_alone(result: Comparison) -> Part:
    rows = []
    for name, facts in result.design.items():
        alone, n_rows = result.on(name), sum(facts.counts.values())
        advice, score = "nothing was scored", ""
        if alone.best is not None:
            advice = _name(alone.best) + " (not clearly above chance)" * (not alone.beats_chance)
            score = _figure(alone.leaderboard().loc[alone.best, "mean"])
        rows.append((name, f"{n_rows:,}", f"{min(facts.counts.values()):,}", advice, score))
    header = ["Data set", "Rows", "Rarest class", "Use", _capital(METRICS[result.metric])]
    note = "What each data set would advise on its own."
    return Part(Section.cut("Each data set", note, header, rows, _MOST_ROWS))


def _measuring(result: Comparison) -> Part:
    honest = "Scaling, encoding, resampling and tuning saw training rows only."
    return Part(Section("How it was measured", points=[honest, *summary.how_measured(result)]))


def _names(result: Comparison) -> Part:
    choices = [*result.plan.methods, *result.plan.classifiers]
    rows = [
        (each.name, each.source.title if isinstance(each.source, Method) else each.title)
        for each in choices
        if each.title != each.name or isinstance(each.source, Method)
    ]
    return Part(Section("Names", header=["Name", "Stands for"], rows=rows))


def _rate(result: Comparison) -> float:
    """The share of positive rows, as a mean over the data sets and the classes that are judged."""
    return fmean(
        1 / len(facts.counts)
        if facts.positive is None
        else facts.counts[facts.positive] / sum(facts.counts.values())
        for facts in result.design.values()
    )


def _name(pair: Pair) -> str:
    return " + ".join(pair)


def _figure(value: float, style: str = ".3f") -> str:
    return "" if pd.isna(value) else format(value, style)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _height(n_rows: int) -> float:
    return 0.8 + 0.21 * n_rows
