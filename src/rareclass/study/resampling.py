"""One set of training rows, resampled at each of a method's settings."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rareclass.classifiers.rows import Rows, names_columns
from rareclass.samplers.counts import target_counts
from rareclass.samplers.radial_under import RadialUndersampler


class Resampler:
    """Call it with the position of a setting."""

    def __init__(self, rows: Rows, samplers: list[Any]) -> None:
        self._rows, self._samplers = rows, samplers
        self._orders: dict[str, np.ndarray] = {}

    def __call__(self, at: int) -> Rows:
        if (sampler := self._samplers[at]) is None:
            return self._rows
        if type(sampler) is not RadialUndersampler or names_columns(sampler):
            return self._rows.resampled(clone(sampler))
        kept = self._rows.take(self._kept_by_rbu(sampler))
        return replace(kept, design=replace(kept.design, groups=None, time=None))

    def _kept_by_rbu(self, sampler: RadialUndersampler) -> np.ndarray:
        """RBU's order of removal at the largest ratio holds every smaller one, class by class."""
        labels, largest = self._rows.labels, max(each.ratio for each in self._samplers)
        targets = target_counts(labels, sampler.sampling_strategy, sampler.ratio, "under-sampling")
        if (key := repr(sampler.get_params() | {"ratio": largest})) not in self._orders:
            full = clone(sampler).set_params(ratio=largest)
            self._rows.resampled(full)
            self._orders[key] = full.removal_order_
        order, is_kept = self._orders[key], np.ones(len(labels.codes), dtype=bool)
        for code, target in targets.items():
            is_kept[order[labels.codes[order] == code][: labels.counts[code] - target]] = False
        return np.flatnonzero(is_kept)
