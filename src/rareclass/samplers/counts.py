"""How many rows each class should end with. `ratio` means the same here for every method."""

from numbers import Integral
from typing import Any

from imblearn.over_sampling import ADASYN
from imblearn.under_sampling import NearMiss
from imblearn.utils import check_sampling_strategy

from rareclass._core.labels import Labels
from rareclass._core.parameters import check_share

_MOST_NEW_ROWS, _MOST_NEW_CELLS = 200_000_000, 4_000_000_000


def target_counts(labels: Labels, strategy: Any, ratio: float, direction: str) -> dict[int, int]:
    """Final counts by class code: the share `ratio` of the way to what `strategy` asks for.

    `direction` is "under-sampling" or "over-sampling", as in imbalanced-learn.
    """
    check_share(ratio, "ratio")
    strategy = strategy_by_code(strategy, labels)
    if strategy == "auto":  # the usual case needs no pass over the labels
        grows = direction == "over-sampling"
        fixed = labels.counts.argmax() if grows else labels.counts.argmin()
        asked = dict(enumerate(labels.counts[fixed] - grows * labels.counts))
        del asked[int(fixed)]
    else:
        asked = check_sampling_strategy(strategy, labels.codes, direction)
    if asked is None:
        raise ValueError(f"sampling_strategy cannot be {strategy!r}.")
    targets = {}
    for code, number in asked.items():
        count = int(labels.counts[code])
        change = number if direction == "over-sampling" else number - count
        targets[int(code)] = count + round(float(ratio) * int(change))
    return targets


def strategy_by_code(strategy: Any, labels: Labels) -> Any:
    """A `sampling_strategy` that names classes by their codes, and not by the user's labels."""
    if callable(strategy):
        strategy = strategy(labels.classes[labels.codes])
    if isinstance(strategy, list):
        return [labels.code_of(label) for label in strategy]
    if not isinstance(strategy, dict):
        return strategy
    for count in strategy.values():
        if count != int(count):
            raise ValueError(f"sampling_strategy takes whole numbers of rows, not {count!r}.")
    return {labels.code_of(label): int(count) for label, count in strategy.items()}


def refuse_stray_class(labels: Labels, strategy: Any, targets: dict[int, int]) -> None:
    """Unless the user has given each count, or no class shrinks."""
    explicit = isinstance(strategy, dict) or callable(strategy)
    if not explicit and any(target < labels.counts[code] for code, target in targets.items()):
        labels.refuse_stray_class()


def refuse_huge_growth(n_new: int, width: float) -> None:
    """Before any memory is asked for. Many classes, or a mistyped count, lead here."""
    if n_new > _MOST_NEW_ROWS or n_new * width > _MOST_NEW_CELLS:
        raise ValueError(
            f"That would add {n_new:,} rows. The limit is {_MOST_NEW_ROWS:,} rows, or "
            f"{_MOST_NEW_CELLS:,} cells. Lower the ratio, or undersample instead."
        )


def with_enough_neighbours(sampler: Any, smallest_class: int) -> Any:
    """Some samplers look for neighbours within the smallest class, which may have too few rows."""
    name = "n_neighbors" if isinstance(sampler, ADASYN | NearMiss) else "k_neighbors"
    if isinstance(wanted := getattr(sampler, name, None), Integral):
        rows = smallest_class + isinstance(sampler, NearMiss)  # it looks from another class
        sampler.set_params(**{name: usable_neighbours(int(wanted), rows)})
    return sampler


def usable_neighbours(wanted: int, n_rows: int) -> int:
    if n_rows < 2:
        raise ValueError("New rows lie between two of a class. Try rbo or ros.")
    return min(wanted, n_rows - 1)
