"""The report on a trained model."""

from typing import Any

import numpy as np
import pandas as pd

from rareclass import plots
from rareclass._core.phrases import counted, percent, quoted, significant
from rareclass.diagnosis.sections import Section
from rareclass.evaluation.intervals import Scored
from rareclass.evaluation.metrics import Ranking
from rareclass.evaluation.reliability import calibration_curve
from rareclass.model.trained import Fit
from rareclass.report.evaluation import draw_calibration
from rareclass.report.outline import Outline, Part, Picture
from rareclass.validation import training
from rareclass.validation.training import Trained

_MOST_COLUMNS, _MOST_DRAWN = 15, 6
_BANDS, _MOST_LEVELS = 8, 12
_RECALLS = (0.25, 0.5, 0.75, 0.9, 0.95)
_LEAST_RECALL = 0.03
_HEIGHT = 3.7


def outline(done: Trained) -> Outline:
    lead, parts = done.model.fits_[0], []
    if warnings := list(done.warnings(lead)):
        warnings = [each.replace("That is", "The result is") for each in warnings]
        parts.append(Part(Section("Check first", points=warnings), is_warning=True))
    note = f"From cross-validation, for {lead.promise.rows}."
    figures = ("Figure", *training.FIGURES_HEADER[1:]), training.figure_rows(lead)
    parts.append(Part(Section("What to expect", note, *figures)))
    if others := list(done.other_splits(lead)):
        parts.append(Part(Section("On other kinds of rows", points=others)))
    held_out = _held_out(done, lead)[1]
    ranking = Ranking.of(held_out.is_positive, held_out.scores, held_out.weights)
    parts += [
        _columns(done),
        _risks(done),
        _thresholds(lead, ranking),
        _curves(lead, held_out, ranking),
    ]
    first = f"On {lead.promise.rows}, expect {training.ranking_of(lead)}."
    _, low, high = lead.promise.expected.estimates["roc_auc"]
    scale = (
        f"The ROC AUC's 95% interval is {low:.3f} to {high:.3f}, where 0.5 is chance and 1 is "
        "perfect."
    )
    conclusion = [first, scale, *training.decisions_of(lead), done.opening("the blend")]
    return Outline(f"Model of {done.subject}", conclusion, parts)


def _held_out(done: Trained, fit: Fit) -> tuple[np.ndarray, Scored]:
    """The rows that some fold tested, and their scores."""
    model = fit.model
    scores = model.oof_probabilities_[:, list(model.classes_).index(model.positive_)]
    rows = np.flatnonzero(~np.isnan(scores))
    weights = np.ones(len(rows)) if done.design.weights is None else done.design.weights[rows]
    return rows, Scored(done.is_positive[rows], scores[rows], weights)


def _leaders(done: Trained) -> pd.Series:
    return pd.Series(done.model.importances_, dtype=float).nlargest(_MOST_COLUMNS)


def _columns(done: Trained) -> Part:
    shares = _leaders(done)
    note = (
        "Each column's share of how much the model's scores vary. This shows what the model uses, "
        "and not what causes the outcome."
    )
    n_used = len(done.model.importances_)
    leading = f"leading {len(shares)} of " * (len(shares) < n_used)
    caption = f"The {leading}{counted(n_used, 'column')} in use."
    picture = Picture.of(caption, 0.9 + 0.22 * len(shares), plots.importances, shares)
    return Part(
        Section("Columns that matter", note, points=done.unused()), [picture] * len(shares[:1])
    )


def _risks(done: Trained) -> Part:
    """From the ordinary fit, whose folds test every row and which uses every column."""
    fit, schema, pictures = done.model.fits_[-1], done.table.schema, []
    rows, scored = _held_out(done, fit)
    sums = pd.DataFrame({"observed": scored.is_positive, "predicted": scored.scores, "rows": 1.0})
    sums = sums.mul(scored.weights, axis=0)
    drawn = [name for name in _leaders(done).index if name not in done.model.people]
    texts = [name for name in drawn if schema.names.index(name) in done.table.texts]
    drawn = [name for name in drawn if name not in texts]
    for name in drawn[:_MOST_DRAWN]:
        cells = done.table.cells(schema.names.index(name)).take(rows)
        bands = sums.groupby(_bands(cells), observed=True)
        table = bands.sum().rename_axis(name)
        table = table.div(table["rows"], axis=0).assign(rows=bands.size())
        height, rate = 1.6 + 0.22 * len(table), fit.promise.expected.rate
        pictures.append(Picture.of(f"By {quoted(name)}.", height, plots.risk_by, table, rate))
    rare = quoted(done.model.positive_)
    note = (
        f"The share of {rare} among held-out rows, and the model's mean probability. "
        "A share among few rows is mostly luck."
    )
    points = [f"{quoted(name)} is free text, so it is not drawn." for name in texts]
    return Part(Section("How risk changes along them", note, points=points), pictures)


def _bands(cells: pd.Series) -> pd.Categorical:
    """The commonest levels, or ranges with about equal numbers of rows."""
    if cells.dtype == object:
        common = cells.value_counts().index[:_MOST_LEVELS].tolist()
        levels = list(dict.fromkeys([*common, "(others)"]))
        bands = pd.Series(pd.Categorical(cells.where(cells.isin(common)), levels))
        bands = bands.mask(bands.isna() & cells.notna().to_numpy(), "(others)")
    else:
        ranks = cells.rank(method="dense" if cells.nunique() <= _BANDS else "min").to_numpy()
        steps = ranks if cells.nunique() <= _BANDS else (ranks - 1) * _BANDS // cells.count()
        ends = cells.groupby(steps).agg(["min", "max"])
        names = [" to ".join(dict.fromkeys(map(_spelled, each))) for each in ends.itertuples(False)]
        named = pd.Series(steps).map(pd.Series(names, ends.index))
        bands = named.astype(pd.CategoricalDtype(list(dict.fromkeys(names))))
    if "(empty)" not in bands.cat.categories:
        bands = bands.cat.add_categories("(empty)")
    return bands.fillna("(empty)").array


def _spelled(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    if isinstance(value, pd.Timedelta):
        return str(value).removeprefix("0 days ")
    return f"{value:.0f}" if abs(value) >= 1000 else significant(value)


def _thresholds(fit: Fit, ranking: Ranking) -> Part:
    flagged = ranking.hits + ranking.false_alarms
    scale = (size := training.cases_to_show(fit.promise.expected.rate)) / flagged[-1]
    places = set(ranking.recall.searchsorted(_RECALLS).tolist())
    chosen = None
    if fit.model.threshold_ is not None:
        places.add(chosen := max(1, int(np.sum(ranking.thresholds >= fit.model.threshold_)) - 1))
    rows = [
        (
            significant(fit.model.threshold_ if at == chosen else ranking.thresholds[at]),
            *(
                f"{each * scale:,.0f}"
                for each in (flagged[at], ranking.hits[at], ranking.hits[-1] - ranking.hits[at])
            ),
            percent(ranking.recall[at]),
        )
        for at in sorted(places)
    ]
    note = (
        f"What each threshold does to {size:,} held-out cases. The model's own is in bold. It was "
        "chosen on these rows, so the figures above expect a little less of it."
    )
    header = ["From probability", "Flagged", "Rightly", "Missed", "Recall"]
    shown = ranking.recall >= _LEAST_RECALL  # the precision of the first few flags is mostly luck
    curves = (each[shown] for each in (flagged / flagged[-1], ranking.recall, ranking.precision))
    caption = "Flagging more rows finds more cases, and makes more of the flags wrong."
    picture = Picture.of(caption, _HEIGHT, plots.trade_off, *curves, fit.promise.expected.flag_rate)
    marked = None if chosen is None else sorted(places).index(chosen)
    return Part(Section("Choosing a threshold", note, header, rows), [picture], marked=marked)


def _curves(fit: Fit, held_out: Scored, ranking: Ranking) -> Part:
    rate = fit.promise.expected.rate
    curves = {
        "roc": ("ROC curve.", ranking.false_alarm_rate, ranking.recall),
        "precision_recall": (
            "Precision against recall.",
            ranking.recall[1:],
            ranking.precision[1:],
        ),
    }
    pictures = [
        Picture.of(caption, _HEIGHT, plots.curves, kind, {"model": (x, y)}, rate=rate)
        for kind, (caption, x, y) in curves.items()
    ]
    caption = (
        "Calibration. Probabilities can be taken at face value where they follow the diagonal."
    )
    pictures.append(
        Picture.of(caption, _HEIGHT, draw_calibration, calibration_curve(held_out), rate)
    )
    return Part(Section("Curves", "On held-out rows."), pictures)
