"""Resampling made safe: inside `fit`, with calibrated probabilities and a tuned threshold."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._containers import take_rows
from rareclass._estimators import fit_weighted, has_pipeline, margins, seeded
from rareclass._features.inputs import pandas_frame, read_input
from rareclass._folds import Design, make_folds
from rareclass._kernels.lanes import Floats, Integers
from rareclass._labels import read_labels
from rareclass._metrics import Ranking, decision_metrics
from rareclass._parameters import check_positive
from rareclass._progress import progress
from rareclass.classifiers.calibration import Calibration
from rareclass.encoding import TableEncoder
from rareclass.samplers.origins import resample_weighted

THRESHOLD_METRICS = ("balanced_accuracy", "g_mean", "f1", "mcc")


class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier on resampled rows, and undo the harm that this does to its probabilities.

    The sampler and the classifier are first cross-validated. Their held-out scores, on rows that
    were never resampled, set the calibration and the threshold. Then both are fitted on all rows.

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
    random_state : int or RandomState, optional
        For the folds, and for a sampler or classifier that has no seed of its own.

    Attributes
    ----------
    estimator_, sampler_
        As fitted on all rows.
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
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.sampler = sampler
        self.metric = metric
        self.miss_cost = miss_cost
        self.false_alarm_cost = false_alarm_cost
        self.positive = positive
        self.cv = cv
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
        design = Design.read(n_rows, sample_weight, groups, time)
        self.classes_, self._positive = labels.classes, labels.positive(self.positive)
        self.positive_ = self.classes_[self._positive]
        totals = np.bincount(labels.codes, design.weights)
        if not totals.all():
            unweighted = labels.describe(int(totals.argmin()))
            raise ValueError(f"A class needs a sample weight above zero: {unweighted}, with none.")
        self.class_prior_ = totals / totals.sum()

        seed = self.random_state
        if not isinstance(seed, int):
            seed = check_random_state(seed).randint(2**31 - 1)
        estimator, y = seeded(self._for_table(X), seed), labels.classes[labels.codes]

        def fit_on(rows: Integers) -> tuple[Any, Any]:
            sampler = None if self.sampler is None else seeded(self.sampler, seed)
            given = take_rows(X, rows), y[rows], design.take(rows).weights
            return sampler, fit_weighted(clone(estimator), *resample_weighted(sampler, *given))

        folds = make_folds(labels, design, self.cv, 1, seed, tests_each_class=False)
        held_out = []
        with progress("Fitting", len(folds) + 1) as advance:
            for fit, test in folds:
                held_out.append(margins(fit_on(fit)[1], take_rows(X, test)))
                advance(1)
            self.sampler_, self.estimator_ = fit_on(np.arange(n_rows))
        tested = np.concatenate([test for _, test in folds])
        self._learn_from(np.vstack(held_out), labels.codes[tested], design.take(tested).weights)
        return self

    def _check_parameters(self, n_classes: int) -> None:
        if self.metric not in THRESHOLD_METRICS:
            raise ValueError(f"metric must be one of {THRESHOLD_METRICS}, not {self.metric!r}.")
        if not (self.sampler is None or hasattr(self.sampler, "fit_resample")):
            raise ValueError(f"sampler must have a fit_resample method, unlike {self.sampler!r}.")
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
        unused = [name for name, why in encoder.fit(X).left_out_.items() if why != "constant"]
        is_numeric = all(dtype.kind in "iufb" for dtype in frame.dtypes)
        if is_numeric and declared is None and not (unused or frame.isna().any(axis=None)):
            return self.estimator
        return make_pipeline(encoder.set_params(ignore=unused), self.estimator)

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
        return self._calibration(margins(self.estimator_, X))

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
