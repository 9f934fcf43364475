"""An ensemble whose members each see every rare row and a herded subset of the others."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from rareclass._core.arrays import Floats, Integers
from rareclass._core.containers import count_rows, take_rows
from rareclass._core.estimators import configured, parameters_named, within_own_n_jobs
from rareclass._core.labels import Labels, read_labels
from rareclass._core.parameters import check_count, check_positive
from rareclass._core.threads import Workers
from rareclass._kernels.herding import herded_subsets
from rareclass.classifiers.base import TableClassifier
from rareclass.classifiers.encoding import Encoding, Source, as_table
from rareclass.classifiers.extra_trees import LeanExtraTrees, as_tree_input
from rareclass.classifiers.inspecting import (
    needs_of,
    needs_of_parts,
    parts_of,
    prepares_tables,
    steps_of,
)
from rareclass.classifiers.learner import Learner, split_params
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.calibration import TREE_SOFTENING, Calibration, calibrate, raw_scores
from rareclass.evaluation.folds import Design
from rareclass.features.encoded import Encoded, encode
from rareclass.features.needs import Needs
from rareclass.features.reading import record_columns

# Nearly random trees suit small, smooth tables, and greedy ones suit tables with idle columns.
_TREES: dict[str, Any] = {"efforts": (0.5, 1, 2, 4, 8), "shrinkage": 0.002}
_FOLDS = 3
_HELD_OUT_ROWS = 3000  # of each class, in each fold
# With fewer narrow rows, members spend their time in Python, and threads only contend.
_THREADED_ROWS = 2000
_PREDICTED_ROWS = 4000, 32_000  # at a time. More share each tree while it is in cache


class HerdingEnsembleClassifier(MetaEstimatorMixin, TableClassifier):
    """Fit each member on all rows of the rarest class and a herded subset of each larger class.

    `predict_proba` is calibrated to the true class rates, so a rare class is seldom the most
    probable. `predict` weighs the classes equally instead: it gives the class whose probability
    is largest relative to its rate, `class_prior_`.

    Parameters
    ----------
    estimator : classifier, optional
        By default, 10 extra trees. It gets the view of your table that suits it, without
        identifiers. A pipeline that takes text or picks columns gets the table as it is.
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
    >>> model.predict_proba(X[2000:])[:, 1].mean().round(2)
    np.float64(0.03)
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

    @within_own_n_jobs
    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Herd the subsets, fit the members, and calibrate on three more that hold rows out.

        `fit_params` go to the members. Those with a value a row, such as `sample_weight`, follow
        their rows.
        """
        check_count(self.n_estimators, "n_estimators")
        if self.subset_ratio is not None:
            check_positive(self.subset_ratio, "subset_ratio")
        check_positive(self.bandwidth, "bandwidth")
        self.estimator_ = (
            LeanExtraTrees(**_TREES) if self.estimator is None else clone(self.estimator)
        )
        rows, table, params = self._read(X, y, fit_params)
        labels, rng = rows.labels, check_random_state(self.random_state)
        by_class = [
            rng.permutation(rows.design.counted(np.flatnonzero(labels.codes == code)))
            for code in range(len(labels.counts))
        ]
        subsets, held_out = self._herd(table, labels, by_class, rng), _folds(by_class)
        trials = [
            np.setdiff1d(subsets[fold % len(subsets)], test) for fold, test in enumerate(held_out)
        ]

        def fit_member(task: tuple[Integers, Any]) -> Any:
            return Learner(task[1], self._encoding, params, wants_codes=True).fit(
                rows.take(task[0])
            )

        tasks = [(each, _seeded(self.estimator_, rng)) for each in [*subsets, *trials]]
        self._encoding.of(rows.source)  # once, before the threads need it
        with self._workers(len(subsets[0]) * np.log2(self.n_features_in_ + 8) / 4) as workers:
            fitted = workers.run("Fitting members", fit_member, tasks)
        self.estimators_, self.estimators_samples_ = fitted[: len(subsets)], subsets
        totals = np.bincount(labels.codes, rows.design.weights)
        self.classes_, self.class_prior_ = labels.classes, totals / totals.sum()
        self._calibration = Calibration.from_rates(labels.counts / labels.take(subsets[0]).counts)
        if held_out and all(labels.take(each).counts.all() for each in trials):
            scores = [
                raw_scores(member, rows.take(test).features(self._encoding), len(totals))
                for member, test in zip(fitted[len(subsets) :], held_out, strict=True)
            ]
            tested = rows.take(np.concatenate(held_out))
            codes, weights = tested.labels.codes, tested.design.weights
            weights = (totals / np.bincount(codes, weights))[codes] * (
                1 if weights is None else weights
            )
            self._calibration = calibrate(np.concatenate(scores), codes, weights, [TREE_SOFTENING])
        return self

    def _read(
        self, X: Any, y: Any, fit_params: dict[str, Any]
    ) -> tuple[Rows, Encoded, dict[str, Any]]:
        is_final = _takes_the_table(self.estimator_)
        cells = as_table(X) if is_final else X
        table = encode(cells, self.standardize, self.ignore, self.categorical)
        record_columns(self, table.table.schema)
        self.left_out_, source = table.distances.left_out, Source(table.table, X, is_final)
        needs = Needs("trees")
        if self.estimator is not None:
            judge = needs_of if is_final else needs_of_parts
            needs = judge(self.estimator_, self.n_features_in_, fit_params)
        self._encoding = Encoding.fit(source, needs, self.ignore)
        design = Design.read(len(table), fit_params.pop("sample_weight", None), None, None)
        by_row, params = split_params(fit_params, len(table))
        labels = read_labels(y, len(table), indicators=False)
        return Rows(source, labels, replace(design, others=by_row)), table, params

    def _herd(
        self, table: Encoded, labels: Labels, by_class: list[Integers], rng: Any
    ) -> list[Integers]:
        least = int(labels.counts.min())
        ratio = self.subset_ratio or min(max(1000 / least, 2), 8)
        quota = max(1, round(ratio * least))
        if labels.counts.max() > quota:
            labels.refuse_stray_class()
        parts = []
        with Workers(self.n_jobs) as workers:
            for rows in by_class:
                if len(rows) <= quota:
                    parts.append(np.tile(rows, (self.n_estimators, 1)))
                else:
                    picks = herded_subsets(
                        table.points(rows), quota, self.n_estimators, self.bandwidth, rng, workers
                    )
                    parts.append(rows[picks])
        return list(np.sort(np.hstack(parts)))

    def _workers(self, n_rows: float) -> Workers:
        return Workers(self.n_jobs if n_rows >= _THREADED_ROWS else 1)

    @within_own_n_jobs
    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' calibrated probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        X = self._encode_new_rows(self._encoding, X)
        n_rows = count_rows(X)
        size = int(np.clip(n_rows / (self.n_features_in_ + 8), *_PREDICTED_ROWS))

        def predict_rows(start: int) -> Floats:
            part = take_rows(X, np.arange(start, min(start + size, n_rows)))
            part = as_tree_input(part) if self.estimator is None else part  # once for all members
            scores = (raw_scores(member, part, len(self.classes_)) for member in self.estimators_)
            return np.mean([self._calibration(each) for each in scores], axis=0)

        with self._workers(n_rows) as workers:
            return np.vstack(workers.run("Predicting", predict_rows, range(0, n_rows, size)))

    def predict(self, X: Any) -> np.ndarray:
        """The class whose probability is largest relative to its rate."""
        lifts = self.predict_proba(X) / self.class_prior_
        return self.classes_[lifts.argmax(axis=1)]


def _folds(by_class: list[Integers]) -> list[Integers]:
    """Rows to hold out, a share of each class in each fold; none if a class is too small."""
    n_folds = min(_FOLDS, *map(len, by_class))
    folds = range(n_folds) if n_folds > 1 else []
    return [np.concatenate([rows[f::n_folds][:_HELD_OUT_ROWS] for rows in by_class]) for f in folds]


def _seeded(estimator: Any, rng: Any) -> Any:
    names = sorted(parameters_named(estimator, "random_state"))
    return configured(estimator, {name: rng.randint(2**31 - 1) for name in names})


def _takes_the_table(estimator: Any) -> bool:
    """A pipeline that starts with a scaler or the like needs numbers, as any other member does."""
    if not prepares_tables(estimator):
        return False
    firsts = [steps[0] for each in parts_of(estimator) if (steps := steps_of(each))]
    if not (firsts and type(firsts[0]).__module__.startswith(("sklearn", "imblearn"))):
        return True
    tags = get_tags(firsts[0]).input_tags
    is_open = isinstance(firsts[0], ColumnTransformer | FeatureUnion | FunctionTransformer)
    return is_open or tags.string or tags.categorical or not tags.two_d_array
