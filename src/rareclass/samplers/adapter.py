"""imbalanced-learn's samplers, on tables that they cannot take themselves."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.under_sampling import RandomUnderSampler
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import check_random_state

from rareclass._features import Encoder
from rareclass._features.inputs import read_input
from rareclass._features.scaling import row_blocks
from rareclass._kernels.lanes import Integers
from rareclass._kernels.points import Points, stack
from rareclass._labels import Labels
from rareclass._parameters import check_count
from rareclass._threads import Workers
from rareclass.samplers.base import TableSampler
from rareclass.samplers.counts import refuse_stray_class, with_enough_neighbours
from rareclass.samplers.new_rows import NewRows
from rareclass.samplers.origins import nearest_in_class
from rareclass.samplers.smote import smote


class _UnsuitableError(ValueError):
    """A cause that has nothing to do with the size of a class."""


class _BlindEncoder(Encoder):
    """Reads no cell. With no distances, no column is left out of them."""

    @property
    def left_out(self) -> dict[Hashable, str]:
        return {}

    def fit_transform(self, X: Any, once: bool = False) -> Points:
        table = read_input(X)
        table.positions(self.ignore, "ignore")  # a mistyped name is still an error
        self.ignore = np.ones(len(table.names), dtype=bool)
        return super().fit_transform(table, once)

    def identifiers(self, X: Any) -> list[int]:
        return []


class TableAdapter(TableSampler):
    """Run an imbalanced-learn sampler on standardised distances, and return the user's own rows.

    Kept rows come first, in their order. A new row takes its dates and missing cells from its
    seed, a row of its class nearby. Under SMOTE, its neighbours vote on its categories.
    Random undersampling and oversampling read only the labels, and give exact copies of rows.

    Parameters
    ----------
    sampler : imbalanced-learn sampler
        An undersampler, cleaner or oversampler. Its own `sampling_strategy` gives the targets.
    cleaner : imbalanced-learn sampler, optional
        Applied afterwards to all rows, old and new, as in SMOTEENN.
    ratio, standardize, ignore, categorical, random_state
        As for `RadialUndersampler`.

    Attributes
    ----------
    sample_indices_ : ndarray
        Positions in X of the rows kept, ascending.
    seed_indices_, copy_fraction_, left_out_, sampling_strategy_
        As for `RadialOversampler`.

    Examples
    --------
    >>> from imblearn.under_sampling import RandomUnderSampler
    >>> X, y = [["a"], ["a"], ["a"], ["b"]], [0, 0, 0, 1]
    >>> TableAdapter(RandomUnderSampler()).fit_resample(X, y)
    ([['a'], ['b']], [0, 1])
    """

    n_jobs = None

    def __init__(
        self,
        sampler: Any,
        cleaner: Any = None,
        *,
        ratio: float = 1.0,
        standardize: bool = True,
        ignore: Any = None,
        categorical: Any = None,
        random_state: Any = None,
    ) -> None:
        self.sampler = sampler
        self.cleaner = cleaner
        self.ratio = ratio
        self.standardize = standardize
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state

    @property
    def is_blind(self) -> bool:
        """Whether the labels alone decide the result."""
        is_random = isinstance(self.sampler, RandomOverSampler | RandomUnderSampler)
        return is_random and self.cleaner is None

    @property
    def _grows(self) -> bool:
        return isinstance(self.sampler, BaseOverSampler)

    @property
    def _sampling_type(self) -> str:
        return "over-sampling" if self._grows else "under-sampling"

    @property
    def _cleans(self) -> bool:
        return isinstance(self.sampler, BaseCleaningSampler)

    @property
    def sampling_strategy(self) -> Any:
        return "auto" if self._cleans else self.sampler.sampling_strategy

    def _check_parameters(self) -> None:
        if not isinstance(self.sampler, BaseOverSampler | BaseUnderSampler | BaseCleaningSampler):
            raise ValueError(
                f"sampler must be an undersampler, cleaner or oversampler, not {self.sampler!r}. "
                "To combine two, give the second as cleaner=."
            )
        if getattr(self.sampler, "replacement", False) or getattr(self.sampler, "shrinkage", None):
            raise ValueError("A sampler's replacement and shrinkage are not supported.")
        if self._cleans and self.ratio != 1:
            raise ValueError(f"{type(self.sampler).__name__} takes no ratio.")

    def _new_encoder(self) -> Encoder:
        kind = _BlindEncoder if self.is_blind else Encoder
        return kind(self.standardize, self.ignore, self.categorical)

    def _fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        encoder, points, labels, targets = self._prepare(X, y)
        refuse_stray_class(labels, self.sampling_strategy, targets)
        targets = {code: count for code, count in targets.items() if count != labels.counts[code]}
        rng = check_random_state(self.random_state)
        name = " with ".join(
            type(each).__name__ for each in (self.sampler, self.cleaner) if each is not None
        )
        try:
            if not (self.is_blind or len(encoder.measured) or encoder.levels):
                raise _UnsuitableError("No column is left to measure distances on.")
            kept, seeds, made = self._sample(encoder, points, labels, targets, rng)
            if self.cleaner is not None:
                together = encoder.matrix(stack([points.take(kept), made]))
                cleaner = _cleaner_by_code(self.cleaner, labels)
                cleaner.fit_resample(together, labels.codes[np.append(kept, seeds)])
                left = np.sort(cleaner.sample_indices_)
                old, new = left[left < len(kept)], left[left >= len(kept)] - len(kept)
                kept, seeds, made = kept[old], seeds[new], made.take(new)
        except (ValueError, RuntimeError) as error:
            smallest = f", where {labels.describe(int(labels.counts.argmin()))}"
            where = "" if isinstance(error, _UnsuitableError) else smallest
            raise ValueError(f"{name} cannot resample this table{where}. {error}") from error

        counts = np.bincount(labels.codes[np.append(kept, seeds)], minlength=len(labels.counts))
        for code in np.flatnonzero(counts == 0).tolist():
            if targets.get(code) != 0:
                raise ValueError(f"{name} would remove a whole class: {labels.describe(code)}.")
        if self._cleans:
            self.sampling_strategy_ = dict(
                zip(labels.classes.tolist(), counts.tolist(), strict=True)
            )
        self.sample_indices_ = kept
        return self._assemble(X, y, encoder, kept, _new_rows(encoder, points, seeds, made))

    def _sample(
        self, encoder: Encoder, points: Points, labels: Labels, targets: dict[int, int], rng: Any
    ) -> tuple[Integers, Integers, Points]:
        """The rows kept, the seeds of the new points, and those points."""
        everyone = np.arange(len(points))
        sampler = self._configured(labels, targets, rng)
        if not (targets or self._cleans):
            return everyone, everyone[:0], points.take(everyone[:0])
        if type(sampler) is RandomUnderSampler:
            # Its very draws, without its passes over the labels.
            is_kept = np.ones(len(points), dtype=bool)
            for code, target in targets.items():
                is_kept[rng.permutation(np.flatnonzero(labels.codes == code))[target:]] = False
            return np.flatnonzero(is_kept), everyone[:0], points.take(everyone[:0])
        if sampler.__sklearn_tags__().sampler_tags.sample_indices:
            sampler.fit_resample(encoder.matrix(points), labels.codes)
            if self._grows:
                copies = sampler.sample_indices_[len(points) :]
                return everyone, copies, points.take(copies)
            return np.unique(sampler.sample_indices_), everyone[:0], points.take(everyone[:0])

        if not self._grows:  # such as centroids, which stand in for the whole class
            given = encoder.matrix(points)
            matrix, codes = sampler.fit_resample(given, labels.codes)
            new = np.flatnonzero(np.isin(codes, list(targets)))
            seeds = nearest_in_class(given, labels.codes, matrix[new], codes[new])
            made = points.take(seeds)
            if points.is_sparse:
                made = Points(sparse.csr_array(matrix[new]), points.n_numeric)
            else:
                numbers = matrix[new][:, : points.n_numeric]
                made.values[:, : points.n_numeric] = sparse.csr_array(numbers).toarray()
            return everyone[~np.isin(labels.codes, list(targets))], seeds, made

        is_plain_smote = type(sampler) is SMOTE and isinstance(sampler.k_neighbors, int)
        if encoder.levels and (points.is_sparse or not is_plain_smote):
            names = ", ".join(repr(encoder.names[at]) for at in encoder.levels)
            raise _UnsuitableError(
                f"It interpolates numbers, but these columns hold categories: {names}. "
                "Ignore them, or try rbo or smote."
            )
        if is_plain_smote:
            return everyone, *_by_smote(points, labels, targets, sampler.k_neighbors, rng)
        made, codes = _interpolate(sampler, encoder, points, labels, targets, rng)
        seeds = nearest_in_class(encoder.matrix(points), labels.codes, encoder.matrix(made), codes)
        return everyone, seeds, made

    def _configured(self, labels: Labels, targets: dict[int, int], rng: Any) -> Any:
        sampler = _cleaner_by_code(self.sampler, labels) if self._cleans else clone(self.sampler)
        if "random_state" in sampler.get_params(deep=False):
            sampler.set_params(random_state=rng)
        if not self._cleans:
            sampler.set_params(sampling_strategy=targets)
        return with_enough_neighbours(sampler, int(labels.counts.min()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def _cleaner_by_code(cleaner: Any, labels: Labels) -> Any:
    strategy = cleaner.sampling_strategy
    if isinstance(strategy, list):
        strategy = [labels.code_of(label) for label in strategy]
    return clone(cleaner).set_params(sampling_strategy=strategy)


def _by_smote(
    points: Points, labels: Labels, targets: dict[int, int], k: int, rng: Any
) -> tuple[Integers, Points]:
    check_count(k, "k_neighbors")
    seeds, made = [], []
    with Workers(None) as workers:
        for code, target in targets.items():
            rows = np.flatnonzero(labels.codes == code)
            own, new = smote(points.take(rows), target - len(rows), k, rng, workers)
            seeds.append(rows[own])
            made.append(new)
    return np.concatenate(seeds), stack(made)


def _interpolate(
    sampler: Any,
    encoder: Encoder,
    points: Points,
    labels: Labels,
    targets: dict[int, int],
    rng: Any,
) -> tuple[Points, Integers]:
    """Exactly the new points that `targets` asks for, and their classes."""
    needed = {code: target - labels.counts[code] for code, target in targets.items()}
    if isinstance(sampler, ADASYN):  # it rounds each row's share, so ask for enough to trim
        spare = {code: target + labels.counts[code] for code, target in targets.items()}
        sampler.set_params(sampling_strategy=spare)
    given = encoder.matrix(points)
    values, codes = (part[len(points) :] for part in sampler.fit_resample(given, labels.codes))
    chosen = []
    for code, count in needed.items():
        rows = np.flatnonzero(codes == code)
        if len(rows) < count:
            raise ValueError(
                f"It found no borderline rows in class {labels.classes[code]}. Try smote."
            )
        chosen.append(np.sort(rng.permutation(rows)[:count]))
    rows = np.concatenate(chosen)
    values = sparse.csr_array(values) if points.is_sparse else np.asarray(values, np.float64)
    return Points(values, points.n_numeric).take(rows), codes[rows]


def _new_rows(encoder: Encoder, points: Points, seeds: Integers, made: Points) -> NewRows:
    """It uses up `made`."""
    donors, split = {}, points.n_numeric
    coded = encoder.levels if len(seeds) and not points.is_sparse else {}
    for place, at in enumerate(coded, start=split):
        codes, first_rows = np.unique(points.values[:, place], return_index=True)
        wanted = made.values[:, place]
        donors[at] = np.where(
            wanted == points.values[seeds, place], seeds, first_rows[np.searchsorted(codes, wanted)]
        )
    if points.is_sparse:
        return NewRows(seeds, made.values - points.take(seeds).values)
    shifts = made.values[:, :split]
    for block in row_blocks(shifts):
        shifts[block] -= points.take(seeds[block]).values[:, :split]
    return NewRows(seeds, shifts, donors)
