"""How many rows each class should end with. `ratio` means the same here for every method."""

from typing import Any

from imblearn.utils import check_sampling_strategy

from rareclass._labels import Labels
from rareclass._parameters import check_share


def target_counts(labels: Labels, strategy: Any, ratio: float, direction: str) -> dict[int, int]:
    """Final counts by class code: the share `ratio` of the way to what `strategy` asks for.

    `direction` is "under-sampling" or "over-sampling", as in imbalanced-learn.
    """
    check_share(ratio, "ratio")
    if callable(strategy):
        strategy = strategy(labels.classes[labels.codes])
    if isinstance(strategy, dict):
        strategy = _by_code(strategy, labels)
    asked = check_sampling_strategy(strategy, labels.codes, direction)
    if asked is None:
        raise ValueError(f"sampling_strategy cannot be {strategy!r}.")
    targets = {}
    for code, number in asked.items():
        count = int(labels.counts[code])
        change = number if direction == "over-sampling" else number - count
        targets[int(code)] = count + round(float(ratio) * int(change))
    return targets


def _by_code(strategy: dict[Any, Any], labels: Labels) -> dict[int, int]:
    for count in strategy.values():
        if count != int(count):
            raise ValueError(f"sampling_strategy takes whole numbers of rows, not {count!r}.")
    return {labels.code_of(label): int(count) for label, count in strategy.items()}


def refuse_stray_class(labels: Labels, strategy: Any, targets: dict[int, int]) -> None:
    """Unless the user has given each count, or no class shrinks."""
    explicit = isinstance(strategy, dict) or callable(strategy)
    if not explicit and any(target < labels.counts[code] for code, target in targets.items()):
        labels.refuse_stray_class()
