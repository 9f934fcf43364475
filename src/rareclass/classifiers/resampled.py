"""Resampling made safe: inside `fit`, with calibrated probabilities and a tuned threshold."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._core.arrays import Floats, Integers
from rareclass._core.containers import take_rows
from rareclass._core.errors import LeftOutWarning, listed, warn
from rareclass._core.inputs import Input, read_input, unread_input
from rareclass._core.labels import read_labels, within_folds
from rareclass._core.parameters import check_count, check_positive
from rareclass._core.progress import progress
from rareclass.classifiers.estimators import (
    as_seed,
    check_sampler,
    has_pipeline,
    needs_numbers,
    seeded,
)
from rareclass.classifiers.rows import Rows
from rareclass.classifiers.teams import Trainer, team_scores
from rareclass.evaluation.calibration import calibration
from rareclass.evaluation.folds import Design, make_folds
from rareclass.evaluation.metrics import Ranking, decision_metrics
from rareclass.features.encoder import TableEncoder
from rareclass.samplers.adapter import TableAdapter
from rareclass.samplers.base import TableSampler

THRESHOLD_METRICS = ("balanced_accuracy", "g_mean", "f1", "mcc")
_DWARFED = 10


class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier on resampled rows, and undo the harm that this does to its probabilities.

    The sampler and the classifier are first cross-validated. Their held-out scores, on rows that
    were never resampled, set the calibration and the threshold.

    `predict` is not the largest probability. With two classes it is the positive one from
    `threshold_` up. With more, it is the class whose probability is largest relative to its rate.

    Parameters
    ----------
    estimator : classifier
        A table with categories, dates, identifiers, or gaps that the classifier cannot take, goes
        through a `TableEncoder` first, unless the classifier is or holds a pipeline.
    sampler : sampler, optional
        Any of rareclass's or imbalanced-learn's. Without one, rows are used as they are.
    metric : {"balanced_accuracy", "g_mean", "f1", "mcc"}, default="balanced_accuracy"
        What the threshold maximises.
    miss_cost, false_alarm_cost : float, optional
        If either is given, the threshold minimises the total cost instead. The other is then 1.
    positive : label, optional
        The class to detect. By default, the rarer one.
    cv : int, splitter or list of (train, test), default=5
        A number is lowered if a class is too small for it.
    n_draws : int, default=4
        An undersampler that drops over half of the rows draws up to this many times in each fold,
        and the classifiers of all draws are averaged. With 1, there is a single final classifier.
    enough_held_out : int, optional
        Skip the remaining folds once this many rows of the rarest class have been held out, unless
        their classifiers would be averaged. It saves time on large tables.
    random_state : int or RandomState, optional
        For the folds, and for a sampler or classifier that has no seed of its own.

    Attributes
    ----------
    estimators_ : list
        The fitted classifiers that predictions come from.
    encoder_ : TableEncoder or None
        What turns a table into their input.
    classes_, class_prior_ : ndarray
        The labels, and their true rates.
    positive_ : label
    threshold_ : float or None
        On the positive class's probability. None with more than two classes.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from rareclass import RadialUndersampler
    >>> X, y = make_classification(4000, weights=[0.97], flip_y=0, random_state=0)
    >>> model = ResampledClassifier(LogisticRegression(), RadialUndersampler(), random_state=0)
    >>> model.fit(X, y).predict_proba(X)[:, 1].mean().round(2)
    np.float64(0.03)
    """

    def __init__(
        self,
        estimator: Any,
        sampler: Any = None,
        *,
        metric: str = "balanced_accuracy",
        miss_cost: float | None = None,
        false_alarm_cost: float | None = None,
        positive: Any = None,
        cv: Any = 5,
        n_draws: int = 4,
        enough_held_out: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.sampler = sampler
        self.metric = metric
        self.miss_cost = miss_cost
        self.false_alarm_cost = false_alarm_cost
        self.positive = positive
        self.cv = cv
        self.n_draws = n_draws
        self.enough_held_out = enough_held_out
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit. Weights follow their rows, and a new row takes its seed's.

        No fold splits one of the `groups`. With `time`, each fold fits on earlier rows only.
        """
        return self._fit(X, y, sample_weight, groups, time, final=None)

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, time: Any, final: Any) -> Self:
        table = read_input(X)
        n_rows = table.values.shape[0]
        validate_data(self, X, skip_check_array=True)
        labels = read_labels(y, n_rows, indicators=False)
        self._check_parameters(len(labels.classes))
        if self.sampler is not None and labels.counts.max() > _DWARFED * labels.counts.min():
            labels.refuse_stray_class("Resampling would be ruled by a stray label")
        design = Design.read(n_rows, weights, groups, time)
        self.classes_, self._positive = labels.classes, labels.positive(self.positive)
        self.positive_ = self.classes_[self._positive]
        totals = np.bincount(labels.codes, design.weights)
        self.class_prior_ = totals / totals.sum()

        seed = as_seed(self.random_state)
        folds = make_folds(labels, design, self.cv, 1, seed, tests_each_class=False)
        self.encoder_, matrix = self._encoded(X, table)
        sampler, given, prepare = self._sampling(X, matrix, n_rows)
        rows, rng = Rows(given, labels.classes[labels.codes], design), np.random.default_rng(seed)
        trainer = Trainer(seeded(self.estimator, seed), sampler, prepare, self.n_draws, rng)

        def fit_on(chosen: Integers) -> list[Any]:
            return trainer.team(rows.take(chosen), labels.take(chosen))

        teams, scores, tested, n_fitted = [], [], np.empty(0, np.int64), np.zeros(n_rows)
        with progress("Fitting", len(folds) + 1) as advance, within_folds():
            for fit, test in folds[::-1]:  # with time, the latest tell most about the final model
                team = fit_on(fit)
                scores.append(team_scores(team, take_rows(matrix, test)))
                tested = np.append(tested, test)
                if len(team) > 1:
                    teams.append(team)
                    n_fitted[fit] += 1
                elif labels.take(tested).counts.min() >= (self.enough_held_out or np.inf):
                    break
                advance(1)
            # One draw is mostly luck, even in its mean probability, and the folds have made many.
            if not n_fitted[everyone := design.counted(np.arange(n_rows))].all():
                teams = [fit_on(everyone) if final is None else [final]]
        self._teams, self.estimators_ = teams, [member for team in teams for member in team]
        self._learn_from(np.concatenate(scores), labels.codes[tested], design.take(tested).weights)
        return self

    def _check_parameters(self, n_classes: int) -> None:
        check_count(self.n_draws, "n_draws")
        if self.enough_held_out is not None:
            check_count(self.enough_held_out, "enough_held_out")
        if self.metric not in THRESHOLD_METRICS:
            raise ValueError(f"metric must be one of {THRESHOLD_METRICS}, not {self.metric!r}.")
        if self.sampler is not None:
            check_sampler(self.sampler)
        for name in ("miss_cost", "false_alarm_cost"):
            if (cost := getattr(self, name)) is not None:
                check_positive(cost, name)
                if n_classes > 2:
                    raise ValueError(f"{name} needs two classes, but there are {n_classes}.")

    def _encoded(self, X: Any, table: Input) -> tuple[TableEncoder | None, Any]:
        """The encoder, if one is needed, and `X` for the classifier. It never sees a label, so it
        cannot flatter the held-out scores, and one serves all folds."""
        ignore, declared = (getattr(self.sampler, name, None) for name in ("ignore", "categorical"))
        names_columns = not (ignore is None and declared is None)
        is_mixed = isinstance(table.values, pd.DataFrame)
        if has_pipeline(self.estimator) or not (is_mixed or names_columns):
            return None, X
        encoder = TableEncoder(ignore=ignore, categorical=declared).set_output(transform="default")
        matrix, unused = encoder.fit_transform(X), _unused(encoder)
        if guessed := {name: why for name, why in unused.items() if why != "ignored"}:
            warn(f"Left out of the model: {listed(guessed)}.", LeftOutWarning)
        if names_columns or unused or not self._takes_as_it_is(table.values.infer_objects()):
            return encoder, matrix
        return None, X

    def _takes_as_it_is(self, frame: pd.DataFrame) -> bool:
        is_numeric = all(dtype.kind in "iufb" for dtype in frame.dtypes)
        return is_numeric and (
            get_tags(self).input_tags.allow_nan or not frame.isna().any(axis=None)
        )

    def _sampling(self, X: Any, matrix: Any, n_rows: int) -> tuple[Any, Any, Callable[[Any], Any]]:
        """The sampler, what it draws from, and the step from a draw to the classifier's input."""
        sampler = self.sampler
        if type(sampler) is RandomUnderSampler and not sampler.replacement:
            # The same draws, without a copy of each fold and a dozen sorts of its labels.
            sampler = TableAdapter(sampler, random_state=sampler.random_state)
            return sampler, np.arange(n_rows)[:, None], lambda rows: take_rows(matrix, rows[:, 0])
        if sampler is None or self.encoder_ is None or needs_numbers(sampler):
            return sampler, matrix, lambda drawn: drawn
        if isinstance(sampler, TableSampler):  # a fold may not show an identifier as one
            sampler = clone(sampler).set_params(ignore=list(_unused(self.encoder_)))
        return sampler, X, self.encoder_.transform

    def _learn_from(self, scores: Floats, codes: Integers, weights: Floats | None) -> None:
        self._calibration, self.threshold_ = calibration(scores, codes, weights), None
        if len(self.classes_) > 2:
            return
        shares = self._calibration(scores)[:, self._positive]
        ranking = Ranking.of(codes == self._positive, shares, weights)
        matrices = ranking.confusions()
        if self.miss_cost is None and self.false_alarm_cost is None:
            merits = decision_metrics(matrices)[self.metric]
        else:
            costs = np.array([[0, self.false_alarm_cost or 1], [self.miss_cost or 1, 0]])
            merits = -(matrices * costs).sum(axis=(1, 2)) / matrices[0].sum()
        best, bounds = merits.round(12).argmax(), np.append(ranking.thresholds.clip(max=1), 0)
        self.threshold_ = float(bounds[best : best + 2].mean())  # midway to the next score

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities at the true class rates, in the order of `classes_`."""
        check_is_fitted(self, "threshold_")
        unread_input(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        if self.encoder_ is not None:
            X = self.encoder_.transform(X)
        shares = (self._calibration(team_scores(team, X)) for team in self._teams)
        return np.divide(sum(shares), len(self._teams), order="C")

    def predict(self, X: Any) -> np.ndarray:
        """The decisions that the metric or the costs favour."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: Floats) -> np.ndarray:
        """What `predict` gives, from the result of `predict_proba`."""
        if self.threshold_ is None:
            return self.classes_[(probabilities / self.class_prior_).argmax(axis=1)]
        is_flagged = probabilities[:, self._positive] >= self.threshold_
        return self.classes_[np.where(is_flagged, self._positive, 1 - self._positive)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        parts = [self.estimator, *([self.sampler] * hasattr(self.sampler, "__sklearn_tags__"))]
        inner = [get_tags(each).input_tags for each in parts]
        tags.input_tags.sparse = all(each.sparse for each in inner)
        tags.input_tags.allow_nan = all(each.allow_nan for each in inner)
        tags.input_tags.positive_only = inner[0].positive_only
        tags.input_tags.string = inner[0].string or not has_pipeline(self.estimator)
        return tags


def fit_around(model: ResampledClassifier, rows: Rows, fitted: Any) -> ResampledClassifier:
    """`rows.fit(model)` less its last step, given its classifier already `fitted` on `rows`."""
    design = rows.design
    return model._fit(rows.X, rows.y, design.weights, design.groups, design.time, fitted)


def _unused(encoder: TableEncoder) -> dict[Any, str]:
    return {name: why for name, why in encoder.left_out_.items() if why != "constant"}
