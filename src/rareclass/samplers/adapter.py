"""imbalanced-learn's samplers, on tables that they cannot take themselves."""

from numbers import Integral
from typing import Any

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SMOTEN, SMOTENC, RandomOverSampler
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.under_sampling import RandomUnderSampler
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from sklearn.base import clone
from sklearn.utils import check_random_state, get_tags

from rareclass._core.arrays import Integers
from rareclass._core.estimators import seeded
from rareclass._core.inputs import Input
from rareclass._core.labels import Labels, is_within_folds
from rareclass._core.parameters import check_count
from rareclass._kernels.points import stack
from rareclass.features.encoded import Encoded
from rareclass.samplers.base import TableSampler
from rareclass.samplers.counts import refuse_stray_class, strategy_by_code, with_enough_neighbours
from rareclass.samplers.new_rows import NewRows
from rareclass.samplers.origins import nearest_in_class
from rareclass.samplers.smote import smote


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
    ratio, standardize, ignore, categorical
        As for `RadialUndersampler`.
    random_state : int or RandomState, optional
        By default, the sampler's own.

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
    def is_blind(self) -> bool:  # type: ignore[override]
        is_random = draws_at_random(self.sampler)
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
        if isinstance(self.sampler, SMOTEN | SMOTENC):
            raise ValueError(
                "Use SMOTE(), and name any categories held as numbers in categorical=."
            )
        removes = isinstance(self.cleaner, BaseUnderSampler | BaseCleaningSampler)
        if self.cleaner is not None and not (removes and _selects(self.cleaner)):
            raise ValueError(f"cleaner must only remove rows, unlike {self.cleaner!r}.")
        for each in (self.sampler, self.cleaner):
            if getattr(each, "replacement", False) or getattr(each, "shrinkage", None):
                raise ValueError("A sampler's replacement and shrinkage are not supported.")
        if self._cleans and self.ratio != 1:
            raise ValueError(f"{type(self.sampler).__name__} takes no ratio.")

    def _read(self, X: Any, y: Any) -> tuple[Input, Any, Labels]:
        source, table, labels = super()._read(X, y)
        interpolates = self._grows and not _selects(self.sampler)
        if interpolates and table.codes and (table.is_sparse or not self._is_plain_smote):
            names = ", ".join(repr(source.names[at]) for at in table.distances.levels)
            raise ValueError(
                f"{type(self.sampler).__name__} cannot resample this table. It interpolates "
                f"numbers, but these columns hold categories: {names}. "
                "Ignore them, or try rbo or smote."
            )
        return source, table, labels

    @property
    def _is_plain_smote(self) -> bool:
        return type(self.sampler) is SMOTE and isinstance(self.sampler.k_neighbors, Integral)

    def _draw(
        self, table: Encoded, labels: Labels, targets: dict[int, int]
    ) -> tuple[Integers, NewRows]:
        own_seed = getattr(self.sampler, "random_state", None)
        rng = check_random_state(own_seed if self.random_state is None else self.random_state)
        refuse_stray_class(labels, self.sampling_strategy, targets)
        targets = {code: count for code, count in targets.items() if count != labels.counts[code]}
        if self.is_blind:
            return _drawn(labels, targets, rng)
        name = " with ".join(
            type(each).__name__ for each in (self.sampler, self.cleaner) if each is not None
        )
        if not (table.n_numbers or table.codes):
            raise ValueError(
                f"{name} cannot resample this table. No column is left to measure distances on."
            )
        try:
            kept, new = self._sample(table, labels, targets, rng)
            if self.cleaner is not None:
                kept, new = _cleaned(seeded(self.cleaner, rng), table, labels, kept, new)
        except (ValueError, RuntimeError) as error:
            where = labels.describe(int(labels.counts.argmin()))
            raise ValueError(
                f"{name} cannot resample this table, where {where}. {error}"
            ) from error

        counts = labels.take(np.append(kept, new.seeds)).counts
        for code in np.flatnonzero(counts == 0).tolist():
            if targets.get(code) != 0:
                raise ValueError(f"{name} would remove a whole class: {labels.describe(code)}.")
        if self._cleans:
            self.sampling_strategy_ = dict(
                zip(labels.classes.tolist(), counts.tolist(), strict=True)
            )
        return kept, new

    def _sample(
        self, table: Encoded, labels: Labels, targets: dict[int, int], rng: Any
    ) -> tuple[Integers, NewRows]:
        """The rows kept, and the new ones."""
        everyone = np.arange(len(table))
        if not (targets or self._cleans):
            return everyone, NewRows.copies(everyone[:0])
        if self._is_plain_smote:
            check_count(self.sampler.k_neighbors, "k_neighbors")
            return everyone, smote(table, labels, targets, int(self.sampler.k_neighbors), rng)

        sampler, given = (
            self._configured(labels, targets, rng),
            table.matrix(),
        )
        if _selects(self.sampler):
            sampler.fit_resample(given, labels.codes)
            if self._grows:
                return everyone, NewRows.copies(sampler.sample_indices_[len(table) :])
            return np.unique(sampler.sample_indices_), NewRows.copies(everyone[:0])
        if self._grows:
            kept, (made, codes) = everyone, _interpolated(sampler, given, labels, targets, rng)
        else:  # such as centroids, which stand in for the whole class
            made, codes = sampler.fit_resample(given, labels.codes)
            kept = everyone[~np.isin(labels.codes, list(targets))]
            new = np.flatnonzero(np.isin(codes, list(targets)))
            made, codes = made[new], codes[new]
        return kept, NewRows.at(made, nearest_in_class(given, labels.codes, made, codes), table)

    def _configured(self, labels: Labels, targets: dict[int, int], rng: Any) -> Any:
        strategy = self.sampler.sampling_strategy
        strategy = strategy_by_code(strategy, labels) if self._cleans else targets
        sampler = clone(self.sampler).set_params(sampling_strategy=strategy)
        if "random_state" in sampler.get_params(deep=False):
            sampler.set_params(random_state=rng)
        searched = labels.counts[list(targets)] if self._grows else labels.counts
        return with_enough_neighbours(sampler, int(searched.min()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def _selects(sampler: Any) -> bool:
    """Whether each row that it returns is one that it was given."""
    return get_tags(sampler).sampler_tags.sample_indices


def _cleaned(
    cleaner: Any, table: Encoded, labels: Labels, kept: Integers, new: NewRows
) -> tuple[Integers, NewRows]:
    together = table.distances.matrix(stack([table.points(kept), new.points(table)]))
    labels = labels.take(np.append(kept, new.seeds))
    cleaner.set_params(sampling_strategy=strategy_by_code(cleaner.sampling_strategy, labels))
    cleaner.fit_resample(together, labels.codes)
    left = np.sort(cleaner.sample_indices_)
    return kept[left[left < len(kept)]], new.take(left[left >= len(kept)] - len(kept))


def draws_at_random(sampler: Any) -> bool:
    """Whether it is one of imbalanced-learn's two random samplers. A subclass may read the rows."""
    return type(sampler) in (RandomOverSampler, RandomUnderSampler)


def _drawn(labels: Labels, targets: dict[int, int], rng: Any) -> tuple[Integers, NewRows]:
    """Random undersampling or oversampling, which needs no reading of the table."""
    is_kept, copies = np.ones(len(labels.codes), dtype=bool), [labels.codes[:0]]
    for code, target in targets.items():
        rows = np.flatnonzero(labels.codes == code)
        if target < len(rows):
            is_kept[rng.permutation(rows)[target:]] = False
        else:
            copies.append(rng.choice(rows, target - len(rows)))
    return np.flatnonzero(is_kept), NewRows.copies(np.concatenate(copies))


def _interpolated(
    sampler: Any, given: Any, labels: Labels, targets: dict[int, int], rng: Any
) -> tuple[Any, Integers]:
    """Exactly the new points that `targets` asks for, and their classes."""
    needed = {code: target - labels.counts[code] for code, target in targets.items()}
    if isinstance(sampler, ADASYN):  # it rounds each row's share, so ask for enough to trim
        spare = {code: target + labels.counts[code] for code, target in targets.items()}
        sampler.set_params(sampling_strategy=spare)
    values, codes = (part[given.shape[0] :] for part in sampler.fit_resample(given, labels.codes))
    chosen = []
    for code, count in needed.items():
        rows = np.flatnonzero(codes == code)
        # In one fold of many, adding nothing is a fair result, as it is in imbalanced-learn.
        if len(rows) < count and not is_within_folds():
            raise ValueError(
                f"It found no borderline rows in class {labels.classes[code]}. Try smote."
            )
        chosen.append(np.sort(rng.permutation(rows)[:count]))
    rows = np.concatenate(chosen)
    return values[rows], codes[rows]
