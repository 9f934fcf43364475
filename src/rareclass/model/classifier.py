"""The default classifier."""

from collections.abc import Callable, Hashable
from dataclasses import asdict
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from rareclass._core.arrays import Floats, Mask
from rareclass._core.containers import index_of
from rareclass._core.errors import LeftOutWarning, listed, warn
from rareclass._core.estimators import as_seed, within_own_n_jobs
from rareclass._core.inputs import is_dask
from rareclass._core.labels import read_labels
from rareclass._core.threads import Workers
from rareclass.classifiers.base import DecidingClassifier
from rareclass.evaluation.drift import Finding, check_rows
from rareclass.evaluation.importance import balanced_rows
from rareclass.features.reading import read_new_rows, record_columns
from rareclass.model.blend import Scorer
from rareclass.model.dask_frames import by_partition, read_dask_training
from rareclass.model.explaining import BASELINE, contributions
from rareclass.model.privacy import private_schema
from rareclass.model.reading import read_training, retyped
from rareclass.model.saving import Decisions, SavedModel, write_models
from rareclass.model.training import fit_scorer
from rareclass.schema import CODED, MEASURED, Role, Schema, TypedTable
from rareclass.tables.atomic import PathLike

_USED = (*MEASURED, *CODED, Role.TEXT)
_BATCH_ROWS = 8192
_EXPLAINED_ROWS = 150  # of each side


class RareClassifier(DecidingClassifier):
    """A classifier for a rare class that takes any table and needs no tuning.

    It blends boosted trees, a forest and an additive model. Their out-of-fold scores set their
    weights, the calibration and the threshold.

    `predict` is not the largest probability. With two classes it is the positive one from
    `threshold_` up. With more, it is the class whose probability is largest relative to its rate.

    Parameters
    ----------
    random_state : int or RandomState, optional
    n_jobs : int, optional
        The number of threads, which never changes the result. By default, one for each core.
    metric, miss_cost, false_alarm_cost, recall, precision, flag_rate, threshold, positive
        As for `ResampledClassifier`.
    ignore : list of names or positions, optional
        Columns that are no features.
    categorical : list of names or positions, optional
        Columns of numbers that are really codes.

    Attributes
    ----------
    classes_, class_prior_ : ndarray
        The labels, and their true rates.
    positive_ : label
    threshold_ : float or None
        On the positive class's probability. None with more than two classes.
    oof_probabilities_ : ndarray of shape (n_rows, n_classes)
        Each training row's probabilities from members that were fitted without it. NaN for rows
        that no fold tests: those of no weight and, with `time`, the earliest. It is not saved.
    importances_ : dict
        Each feature's share of the model's dependence on its columns.
    left_out_ : dict
        The reason for each column that is no feature.
    schema_ : Schema
        The role of each column.
    metadata_ : dict
        What was given to `save`, in a loaded model. It is empty after `fit`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(3000, weights=[0.97], flip_y=0, random_state=0)
    >>> model = RareClassifier(random_state=0).fit(X[:2000], y[:2000])
    >>> model.predict_proba(X[2000:])[:, 1].mean().round(2)
    np.float64(0.03)
    """

    reads_free_text = True

    def __init__(
        self,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        metric: str = "balanced_accuracy",
        miss_cost: float | None = None,
        false_alarm_cost: float | None = None,
        recall: float | None = None,
        precision: float | None = None,
        flag_rate: float | None = None,
        threshold: float | None = None,
        positive: Any = None,
        ignore: Any = None,
        categorical: Any = None,
    ) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.metric = metric
        self.miss_cost = miss_cost
        self.false_alarm_cost = false_alarm_cost
        self.recall = recall
        self.precision = precision
        self.flag_rate = flag_rate
        self.threshold = threshold
        self.positive = positive
        self.ignore = ignore
        self.categorical = categorical

    @within_own_n_jobs
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit. `sample_weight`, `groups` and `time` are each an array or the name of a column.

        No fold splits one of the `groups`. With `time`, each fold fits on earlier rows only.
        A column of weights or groups is no feature. One named `sample_weight` never is, and
        gives the weights by default.

        `X` may be a Dask DataFrame of any size. A large one is fitted on a weighted sample that
        stands for all of its rows, and `sample_indices_` gives their positions.
        """
        beside, chosen = (
            {"sample_weight": sample_weight, "groups": groups, "time": time},
            self.positive,
        )
        self.__dict__.pop("sample_indices_", None)
        if is_dask(X):
            read, y, self.sample_indices_, chosen = read_dask_training(self, X, y, beside)
        else:
            read = read_training(X, self.ignore, self.categorical, **beside)
        table, design, hidden = read
        labels = read_labels(y, len(table), indicators=False)
        goal = self.goal
        goal.check(len(labels.classes))
        positive = labels.positive(chosen)
        held_out = np.full((len(table), len(labels.classes)), np.nan)
        if len(rows := design.counted(np.arange(len(table)))) < len(table):
            table, labels, design = table.take(rows), labels.take(rows), design.take(rows)
        table = retyped(table, private_schema(table, hidden))
        _report_unused(table.schema)

        with Workers(self.n_jobs) as workers:
            scorer, log_odds = fit_scorer(
                table, labels, design, as_seed(self.random_state), workers
            )
        tested = np.flatnonzero(~np.isnan(log_odds[0]))
        held_out[rows[tested]] = shares = scorer.probabilities(log_odds[:, tested])
        threshold = goal.choose(shares, labels.codes[tested], positive, design.take(tested).weights)
        totals = np.bincount(labels.codes, design.weights)
        decisions = Decisions(
            labels.classes.tolist(), totals / totals.sum(), positive, threshold, goal
        )
        self.oof_probabilities_ = held_out
        self._become(SavedModel(table.schema, scorer, decisions, {}), labels.classes)
        self.importances_ = self._importances(table, labels.codes == positive)
        return self

    def _importances(self, table: TypedTable, is_positive: Mask) -> dict[Hashable, float]:
        """Each column's share of how far the contributions vary, over a balanced sample."""
        parts = self.explain(table.take(balanced_rows(is_positive, _EXPLAINED_ROWS))).iloc[:, :-1]
        sizes = (parts - parts.mean()).abs().mean()
        return {name: float(size / sizes.sum()) for name, size in sizes.items() if size > 1e-12}

    def _become(self, model: SavedModel, classes: np.ndarray) -> Self:
        record_columns(self, model.schema)
        self.left_out_, self.metadata_ = model.schema.left_out(_USED), model.metadata
        self._scorer: Scorer = model.scorer
        shares = zip(model.schema.names, model.importances, strict=False)
        self.importances_ = {name: share for name, share in shares if share}
        self.classes_, self.positive_ = classes, classes[model.decisions.positive]
        self.class_prior_, self.threshold_ = model.decisions.prior, model.decisions.threshold
        return self

    @by_partition
    @within_own_n_jobs
    def predict_proba(self, X: Any) -> Floats:
        """Probabilities at the true class rates, in the order of `classes_`.

        A frame is matched by column name, and needs only the columns that are features.
        """
        table = retyped(read_new_rows(self, X), self.schema_)
        scorer = self._scorer
        return self._in_batches(lambda batch: scorer.probabilities(scorer.log_odds(batch)), table)

    predict = by_partition(DecidingClassifier.predict)

    @by_partition
    @within_own_n_jobs
    def explain(self, X: Any, label: Any = None) -> pd.DataFrame:
        """What each column adds to each row's log odds of the positive class, or of `label`.

        The result has your own columns, in their order in `fit`, and then "(baseline)". Each row
        adds up to the log odds of its probability. A column that is left out adds 0.

        With several classes, each has a score, and the scores are scaled to add up to 1. A column
        gets what it adds to this class's log score, less what it adds to those of the others, each
        weighted by its share of their sum between the baseline and the row.
        """
        table, classes = retyped(read_new_rows(self, X), self.schema_), self.classes_.tolist()
        if label is not None and label not in classes:
            raise ValueError(f"label names {label!r}, but the classes are {classes}.")
        code = list(self.classes_).index(self.positive_) if label is None else classes.index(label)
        parts = self._in_batches(partial(contributions, self._scorer, code=code), table)
        return pd.DataFrame(parts, index_of(X), [*self.schema_.names, BASELINE])

    def _in_batches(self, score: Callable[[TypedTable], Floats], table: TypedTable) -> Floats:
        if len(table) <= _BATCH_ROWS:
            return score(table)
        batches = np.array_split(np.arange(len(table)), -(-len(table) // _BATCH_ROWS))
        with Workers(self.n_jobs) as workers:
            return np.concatenate(
                workers.run("Scoring", lambda rows: score(table.take(rows)), batches)
            )

    @within_own_n_jobs
    def check(self, X: Any) -> list[Finding]:
        """How new rows differ from the training rows, column by column, the broken ones first.

        `predict_proba` never refuses rows for these findings, but `rareclass predict` does.
        """
        table = retyped(read_new_rows(self, X), self.schema_)
        return check_rows(self.schema_, table, self.importances_)

    def save(self, path: PathLike, metadata: dict[str, Any] | None = None) -> None:
        """Write the model to one file, whole or not at all. `rareclass.load` reads it.

        `metadata` is any further data that JSON can hold. By default it is `metadata_`.
        """
        write_models(path, [self.to_saved(metadata)])

    def to_saved(self, metadata: dict[str, Any] | None) -> SavedModel:
        check_is_fitted(self, "schema_")
        classes = self.classes_.tolist()
        if self.classes_.dtype.kind in "Mm" or not isinstance(classes[0], str | int | float):
            raise ValueError(
                f"A saved model's classes must be text or numbers, unlike {self.classes_[0]!r}."
            )
        decisions = Decisions(
            classes, self.class_prior_, classes.index(self.positive_), self.threshold_, self.goal
        )
        metadata = self.metadata_ if metadata is None else metadata
        shares = [self.importances_.get(name, 0.0) for name in self.schema_.names]
        return SavedModel(self.schema_, self._scorer, decisions, metadata, shares)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> RareClassifier:
        labels = saved.decisions.classes
        classes = np.array(labels, dtype=object if isinstance(labels[0], str) else None)
        model = cls(**asdict(saved.decisions.goal), positive=labels[saved.decisions.positive])
        return model._become(saved, classes)


def _report_unused(schema: Schema) -> None:
    unused = schema.left_out(_USED)
    if not (len(schema.measured) or schema.having(*_USED)):
        raise ValueError(f"No column is left to learn from. Left out: {listed(unused)}.")
    silent = (Role.IGNORED, Role.CONSTANT)
    if guessed := {name: why for name, why in unused.items() if why not in silent}:
        warn(f"Left out of the model: {listed(guessed)}.", LeftOutWarning)
