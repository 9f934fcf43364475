"""The random-walk classifier for imbalanced data (IRWM; Wang, Qiao, Sun, Fan and Zeng)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rareclass._core.arrays import Floats
from rareclass._core.estimators import within_own_n_jobs
from rareclass._core.labels import read_labels
from rareclass._core.parameters import check_positive, check_share
from rareclass._core.threads import Workers
from rareclass._kernels.points import Points
from rareclass._kernels.radial import power_law
from rareclass._kernels.sums import Sources
from rareclass._kernels.walk import visit_shares
from rareclass.classifiers.base import TableClassifier
from rareclass.features.encoded import Encoded, encode
from rareclass.features.reading import read_new_rows, record_columns

_TINY = np.finfo(np.float64).tiny


class RandomWalkClassifier(TableClassifier):
    """Choose the class whose random walk passes most often near a row, whatever its size.

    The probabilities assume classes of equal size, so they overstate a rare class.

    Parameters
    ----------
    alpha : float, default=0.65
        The chance, at each step, that the walk jumps to any row of its class.
    beta : float, default=1.0
        Multiplies the largest class's score. Below 1, more rows go to the smaller classes.
    power : float, default=6
        An edge weighs ``(1 + distance / h) ** -power``.
    scale : float, default=0.1
        h, as a share of the root mean square distance between training rows.
    standardize, ignore, categorical, n_jobs
        As for `RadialUndersampler`.

    Attributes
    ----------
    classes_ : ndarray
    bandwidth_ : float
        h.
    visit_shares_ : ndarray of shape (n_rows,)
        The share of its time that each training row's walk spends there. Each class sums to 1.
    left_out_ : dict
        For each column that played no part in distances, the reason.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [[0, 0], [1, 0], [0, 1], [1, 1], [4, 0], [3, 3], [3, 4], [1, 3]]
    >>> model = RandomWalkClassifier(standardize=False).fit(X, [0, 0, 0, 0, 0, 1, 1, 1])
    >>> model.predict_proba([[2, 2]]).round(4)
    array([[0.0577, 0.9423]])
    """

    def __init__(
        self,
        *,
        alpha: float = 0.65,
        beta: float = 1.0,
        power: float = 6,
        scale: float = 0.1,
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.power = power
        self.scale = scale
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical
        self.n_jobs = n_jobs

    @within_own_n_jobs
    def fit(self, X: Any, y: Any) -> Self:
        """Walk each class's graph."""
        for name in ("alpha", "beta", "power", "scale"):
            check_positive(getattr(self, name), name)
        check_share(self.alpha, "alpha")
        table = encode(X, self.standardize, self.ignore, self.categorical, once=False)
        points, labels = table.points(), read_labels(y, len(table), indicators=False)
        record_columns(self, table.table.schema)
        self._distances, self.left_out_ = table.distances, table.distances.left_out
        self.classes_, blocks = labels.classes, self._distances.coordinates(points)
        self._centres = [block.mean(axis=0) for block in blocks]
        offsets = _Offsets(blocks, self._centres)
        lengths = offsets.lengths()
        self.bandwidth_ = self.scale * float(np.sqrt(2 * np.mean(lengths**2))) or 1.0
        self._least_length = 1e-7 * self.bandwidth_ / self.scale
        self._radial = power_law(self.bandwidth_, self.power)
        self._largest = int(labels.counts.argmax())

        self.visit_shares_ = np.empty(len(points))
        self._graphs: list[_Graph] = []
        inverse_lengths = self._inverse(lengths)
        with Workers(self.n_jobs) as workers:
            for code, count in enumerate(labels.counts):
                members = labels.codes == code
                rows = points.take(np.flatnonzero(members))
                shares = visit_shares(Sources(rows, self._radial, workers), self.alpha)
                direction = offsets.weighted_sum(members * inverse_lengths / count)
                self._graphs.append(_Graph(rows, shares, direction))
                self.visit_shares_[members] = shares
        return self

    def _inverse(self, lengths: Floats) -> Floats:
        """A row at the centre has no direction, whatever rounding has left of its offset."""
        return 1 / np.where(lengths > self._least_length, lengths, np.inf)

    @within_own_n_jobs
    def _scores(self, X: Any) -> Floats:
        table = read_new_rows(self, X)
        points = Encoded(self._distances, table).points()
        check_positive(self.beta, "beta")
        offsets = _Offsets(self._distances.coordinates(points), self._centres)
        inverse_lengths = self._inverse(offsets.lengths())
        scores = np.empty((len(points), len(self._graphs)))
        with Workers(self.n_jobs) as workers:
            for code, graph in enumerate(self._graphs):
                reach = Sources(graph.rows, self._radial, workers).sums_at(points, graph.shares)
                cosine = offsets.dot(graph.direction) * inverse_lengths
                scores[:, code] = np.maximum(reach * np.maximum(1 + cosine, 1e-12), _TINY)
        scores[:, self._largest] *= self.beta
        return scores

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the scores, in the order of `classes_`."""
        scores = self._scores(X)
        return scores / scores.sum(axis=1, keepdims=True)

    def decision_function(self, X: Any) -> Floats:
        """Log scores. With two classes, that of `classes_[1]` minus that of `classes_[0]`."""
        logs = np.log(self._scores(X))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def predict(self, X: Any) -> np.ndarray:
        """The class of highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]


@dataclass(frozen=True)
class _Graph:
    rows: Points
    shares: Floats
    direction: list[Floats]  # the mean unit vector from the centre to its rows, block by block


class _Offsets:
    """Rows minus the training centre. A sparse block is never centred, as that would fill it."""

    def __init__(self, blocks: list[Any], centres: list[Floats]) -> None:
        self._parts = [
            (block - centre, 0 * centre) if isinstance(block, np.ndarray) else (block, centre)
            for block, centre in zip(blocks, centres, strict=True)
        ]

    def lengths(self) -> Floats:
        squares = sum(
            (block * block).sum(axis=1) - 2 * (block @ rest) + rest @ rest
            for block, rest in self._parts
        )
        return np.sqrt(np.maximum(squares, 0))

    def dot(self, vector: list[Floats]) -> Any:
        pairs = zip(self._parts, vector, strict=True)
        return sum(block @ part - rest @ part for (block, rest), part in pairs)

    def weighted_sum(self, weights: Floats) -> list[Floats]:
        return [weights @ block - weights.sum() * rest for block, rest in self._parts]
