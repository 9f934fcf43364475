"""Resampling made safe: inside `fit`, with calibrated probabilities and a tuned threshold."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._containers import take_rows
from rareclass._estimators import (
    as_seed,
    check_sampler,
    fit_weighted,
    has_pipeline,
    margins,
    parameters_named,
    seeded,
)
from rareclass._features.inputs import pandas_frame, read_input
from rareclass._folds import Design, make_folds
from rareclass._kernels.lanes import Floats, Integers
from rareclass._labels import Labels, read_labels, within_folds
from rareclass._metrics import Ranking, decision_metrics
from rareclass._parameters import check_count, check_positive
from rareclass._progress import progress
from rareclass.classifiers.calibration import Calibration
from rareclass.encoding import TableEncoder
from rareclass.errors import LeftOutWarning, listed, warn
from rareclass.samplers.counts import with_enough_neighbours
from rareclass.samplers.origins import resample_weighted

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
        A data frame with categories, dates, gaps or identifiers goes through a `TableEncoder`
        first, unless the classifier is or holds a pipeline.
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
    random_state : int or RandomState, optional
        For the folds, and for a sampler or classifier that has no seed of its own.

    Attributes
    ----------
    estimators_ : list
        The fitted classifiers that predictions come from.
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
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit. Weights follow their rows, and a new row takes its seed's.

        No fold splits one of the `groups`. With `time`, each fold fits on earlier rows only.
        """
        n_rows = read_input(X).values.shape[0]
        validate_data(self, X, skip_check_array=True)
        labels = read_labels(y, n_rows, indicators=False)
        self._check_parameters(len(labels.classes))
        if self.sampler is not None and labels.counts.max() > _DWARFED * labels.counts.min():
            labels.refuse_stray_class("Resampling would be ruled by a stray label")
        design = Design.read(n_rows, sample_weight, groups, time)
        self.classes_, self._positive = labels.classes, labels.positive(self.positive)
        self.positive_ = self.classes_[self._positive]
        totals = np.bincount(labels.codes, design.weights)
        self.class_prior_ = totals / totals.sum()

        seed = as_seed(self.random_state)
        rng = np.random.default_rng(seed)
        for_table, y = self._for_table(X), labels.classes[labels.codes]
        estimator, everyone = seeded(for_table, seed), design.counted(np.arange(n_rows))

        def fit_on(rows: Integers) -> list[Any]:
            given = take_rows(X, rows), y[rows], design.take(rows).weights
            with warnings.catch_warnings():
                if for_table is not self.estimator:  # such columns are named and kept out already
                    warnings.simplefilter("ignore", LeftOutWarning)
                return self._fit_team(estimator, given, labels.take(rows), rng)

        folds = make_folds(labels, design, self.cv, 1, seed, tests_each_class=False)
        teams, held_out, n_fitted = [], [], np.zeros(n_rows)
        with progress("Fitting", len(folds) + 1) as advance, within_folds():
            for fit, test in folds:
                team = fit_on(fit)
                held_out.append(_team_margins(team, take_rows(X, test)))
                if len(team) > 1:
                    teams.append(team)
                    n_fitted[fit] += 1
                advance(1)
            # One draw is mostly luck, even in its mean probability, and the folds have made many.
            self._teams = teams if n_fitted[everyone].all() else [fit_on(everyone)]
        self.estimators_ = [member for team in self._teams for member in team]
        tested = np.concatenate([test for _, test in folds])
        self._learn_from(np.vstack(held_out), labels.codes[tested], design.take(tested).weights)
        return self

    def _fit_team(
        self, estimator: Any, given: tuple[Any, Any, Any], labels: Labels, rng: Any
    ) -> list[Any]:
        """A classifier for each draw. Together they fit on no more rows than were given."""
        if self.sampler is None:
            return [fit_weighted(clone(estimator), *given)]
        sampler, rarest = seeded(self.sampler, int(rng.integers(2**31))), labels.positive()
        try:
            with_enough_neighbours(sampler, int(labels.counts[rarest]))
            X, y, weights = resample_weighted(sampler, *given)
        except ValueError as error:
            error.add_note(f"In this fold, {labels.describe(rarest)}.")
            raise
        team = [fit_weighted(clone(estimator), X, y, weights)]
        if names := parameters_named(sampler, "random_state"):
            for _ in range(1, min(self.n_draws, len(given[1]) // len(y))):
                sampler.set_params(**dict.fromkeys(names, int(rng.integers(2**31))))
                team.append(fit_weighted(clone(estimator), *resample_weighted(sampler, *given)))
        return team

    def _check_parameters(self, n_classes: int) -> None:
        check_count(self.n_draws, "n_draws")
        if self.metric not in THRESHOLD_METRICS:
            raise ValueError(f"metric must be one of {THRESHOLD_METRICS}, not {self.metric!r}.")
        if self.sampler is not None:
            check_sampler(self.sampler)
        for name in ("miss_cost", "false_alarm_cost"):
            if (cost := getattr(self, name)) is not None:
                check_positive(cost, name)
                if n_classes > 2:
                    raise ValueError(f"{name} needs two classes, but there are {n_classes}.")

    def _for_table(self, X: Any) -> Any:
        frame = pandas_frame(X)
        if frame is None or has_pipeline(self.estimator):
            return self.estimator
        declared = getattr(self.sampler, "categorical", None)
        encoder = TableEncoder(ignore=getattr(self.sampler, "ignore", None), categorical=declared)
        # Found now, because a resampled table may no longer show an identifier for what it is.
        unused = {name: why for name, why in encoder.fit(X).left_out_.items() if why != "constant"}
        if guessed := {name: why for name, why in unused.items() if why != "ignored"}:
            warn(f"Left out of the model: {listed(guessed)}.", LeftOutWarning)
        is_numeric = all(dtype.kind in "iufb" for dtype in frame.dtypes)
        if is_numeric and declared is None and not (unused or frame.isna().any(axis=None)):
            return self.estimator
        encoder.set_params(ignore=list(unused)).set_output(transform="default")
        return make_pipeline(encoder, self.estimator)

    def _learn_from(self, margins: Floats, codes: Integers, weights: Floats | None) -> None:
        self._calibration, self.threshold_ = Calibration(margins, codes, weights), None
        if len(self.classes_) > 2:
            return
        shares = self._calibration(margins)[:, self._positive]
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
        check_is_fitted(self)
        read_input(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return np.mean([self._calibration(_team_margins(each, X)) for each in self._teams], axis=0)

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
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def _team_margins(team: list[Any], X: Any) -> Floats:
    """The log odds of the members' mean probability."""
    if len(team) == 1:
        return margins(team[0], X)
    odds = np.exp(np.array([margins(member, X) for member in team]).clip(-700, 700))
    against = 1 / (1 + odds)
    return np.log((odds * against).sum(axis=0)) - np.log(against.sum(axis=0))
