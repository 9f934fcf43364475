"""An ensemble whose members each see every rare row and a herded subset of the others."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import check_random_state, get_tags

from rareclass._core.arrays import Floats, Integers
from rareclass._core.labels import Labels
from rareclass._core.parameters import check_count, check_positive
from rareclass._core.threads import Workers
from rareclass._kernels.herding import herded_subsets
from rareclass._kernels.points import Points
from rareclass.classifiers.base import TableClassifier
from rareclass.classifiers.estimators import parameters_named
from rareclass.classifiers.extra_trees import LeanExtraTrees, as_tree_input
from rareclass.evaluation.calibration import Recalibration, class_scores

_FOLDS = 3
_HELD_OUT_ROWS = 3000  # of each class, in each fold
_THREADED_ROWS = 2000  # with fewer, members spend their time in Python, and threads only contend
_PREDICTED_ROWS = 4000, 32_000  # at a time. More share each tree while it is in cache


class HerdingEnsembleClassifier(MetaEstimatorMixin, TableClassifier):
    """Fit each member on all rows of the rarest class and a herded subset of each larger class.

    `predict_proba` is calibrated to the true class rates, so a rare class is seldom the most
    probable. `predict` weighs the classes equally instead: it gives the class whose probability
    is largest relative to its rate, `class_prior_`.

    Parameters
    ----------
    estimator : classifier, optional
        By default, 10 extra trees. It is given numbers only: standardised, filled in, with an
        indicator for each category and without identifiers.
    n_estimators : int, default=10
        Subsets are disjoint until a class is used up.
    subset_ratio : float, optional
        Rows of each larger class in a subset, for each row of the rarest. By default 8, falling
        to 2 as the rarest class grows from 125 to 500 rows.
    bandwidth : float, default=4.0
        As for `HerdingUndersampler`.
    standardize, ignore, categorical, random_state, n_jobs
        As for `RadialUndersampler`.

    Attributes
    ----------
    classes_, class_prior_ : ndarray
        The classes, and each one's share of the training rows.
    estimators_ : list
        The members. Their classes are positions in `classes_`.
    estimators_samples_ : list of ndarray
        Positions in X of each member's rows.
    left_out_, n_features_in_, feature_names_in_
        As for `RadialUndersampler`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(3000, weights=[0.97], flip_y=0, random_state=0)
    >>> model = HerdingEnsembleClassifier(random_state=0).fit(X[:2000], y[:2000])
    >>> bool(model.predict_proba(X[2000:])[:, 1].mean() < 0.05 < model.predict(X[2000:]).mean())
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        subset_ratio: float | None = None,
        bandwidth: float = 4.0,
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.subset_ratio = subset_ratio
        self.bandwidth = bandwidth
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Herd the subsets, fit the members, and calibrate on three more that hold rows out."""
        check_count(self.n_estimators, "n_estimators")
        if self.subset_ratio is not None:
            check_positive(self.subset_ratio, "subset_ratio")
        check_positive(self.bandwidth, "bandwidth")
        points, labels = self._learn_table(X, y)
        rng = check_random_state(self.random_state)
        self.estimator_ = LeanExtraTrees() if self.estimator is None else clone(self.estimator)
        members = [
            rng.permutation(np.flatnonzero(labels.codes == code))
            for code in range(len(labels.counts))
        ]
        subsets = self._herd(points, labels, members, rng)
        held_out = _folds(members)
        trials = [
            np.setdiff1d(subsets[fold % len(subsets)], rows) for fold, rows in enumerate(held_out)
        ]

        def fit_member(task: tuple[Integers, Any]) -> Any:
            rows, member = task
            return member.fit(self._matrix(points.take(rows)), labels.codes[rows])

        tasks = [(rows, _seeded(self.estimator_, rng)) for rows in [*subsets, *trials]]
        with self._workers(len(subsets[0])) as workers:
            fitted = workers.run("Fitting members", fit_member, tasks)
        self.estimators_, self.estimators_samples_ = fitted[: len(subsets)], subsets
        self.class_prior_ = labels.counts / len(points)
        kept = np.bincount(labels.codes[subsets[0]])
        self._recalibration = Recalibration(1.0, np.log(labels.counts / kept))
        if held_out and all(len(np.unique(labels.codes[rows])) == len(members) for rows in trials):
            scores = [
                class_scores(member, self._matrix(points.take(rows)), len(members))
                for member, rows in zip(fitted[len(subsets) :], held_out, strict=True)
            ]
            codes = labels.codes[np.concatenate(held_out)]
            self._recalibration = self._recalibration.refitted(
                np.vstack(scores), codes, labels.counts
            )
        return self

    def _herd(
        self, points: Points, labels: Labels, members: list[Integers], rng: Any
    ) -> list[Integers]:
        least = int(labels.counts.min())
        ratio = self.subset_ratio or min(max(1000 / least, 2), 8)
        quota = max(1, round(ratio * least))
        if labels.counts.max() > quota:
            labels.refuse_stray_class()
        parts = []
        with Workers(self.n_jobs) as workers:
            for rows in members:
                if len(rows) <= quota:
                    parts.append(np.tile(rows, (self.n_estimators, 1)))
                else:
                    picks = herded_subsets(
                        points.take(rows), quota, self.n_estimators, self.bandwidth, rng, workers
                    )
                    parts.append(rows[picks])
        return list(np.sort(np.hstack(parts)))

    def _matrix(self, points: Points) -> Any:
        matrix = self._encoder.matrix(points)
        if self.estimator is None:
            return as_tree_input(matrix)  # once, and not by each member
        made_sparse = sparse.issparse(matrix) and not points.is_sparse
        return (
            matrix.toarray()
            if made_sparse and not get_tags(self.estimator_).input_tags.sparse
            else matrix
        )

    def _workers(self, n_rows: int) -> Workers:
        return Workers(self.n_jobs if n_rows >= _THREADED_ROWS else 1)

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' calibrated probabilities, in the order of `classes_`."""
        points = self._points(X)
        size = int(np.clip(len(points) / (points.width + 8), *_PREDICTED_ROWS))

        def predict_rows(start: int) -> Floats:
            matrix = self._matrix(points.part(start, start + size))
            scores = (
                class_scores(member, matrix, len(self.classes_)) for member in self.estimators_
            )
            return np.mean([self._recalibration(each) for each in scores], axis=0)

        starts = range(0, len(points), size)
        with self._workers(len(points)) as workers:
            return np.vstack(workers.run("Predicting", predict_rows, starts))

    def predict(self, X: Any) -> np.ndarray:
        """The class whose probability is largest relative to its rate."""
        lifts = self.predict_proba(X) / self.class_prior_
        return self.classes_[lifts.argmax(axis=1)]


def _folds(members: list[Integers]) -> list[Integers]:
    """Rows to hold out, a share of each class in each fold; none if a class is too small."""
    n_folds = min(_FOLDS, *map(len, members))
    folds = range(n_folds) if n_folds > 1 else []
    return [np.concatenate([rows[f::n_folds][:_HELD_OUT_ROWS] for rows in members]) for f in folds]


def _seeded(estimator: Any, rng: Any) -> Any:
    names = sorted(parameters_named(estimator, "random_state"))
    return clone(estimator).set_params(**{name: rng.randint(2**31 - 1) for name in names})
