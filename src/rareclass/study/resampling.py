"""One set of training rows, resampled at each of a method's settings."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from rareclass._core.labels import read_labels
from rareclass.classifiers.rows import Rows
from rareclass.samplers.counts import target_counts
from rareclass.samplers.radial_under import RadialUndersampler
from rareclass.study.plan import Setting


class Resampler:
    """Call it with the position of a setting."""

    def __init__(
        self, rows: Rows, settings: tuple[Setting, ...], build: Callable[[Setting, int], Any]
    ) -> None:
        self._rows, self._settings, self._build = rows, settings, build
        self._labels = read_labels(rows.y, len(rows.y))
        self._orders: list[tuple[Setting, np.ndarray]] = []

    def __call__(self, at: int) -> Rows:
        rows, setting = self._rows, self._settings[at]
        sampler = self._build(setting, int(self._labels.counts.min()))
        if sampler is None:
            return rows
        if type(sampler) is RadialUndersampler and "ratio" in setting:
            return rows.take(self._kept_by_rbu(sampler, setting))
        return rows.resampled(sampler, self._labels)

    def _kept_by_rbu(self, sampler: RadialUndersampler, setting: Setting) -> np.ndarray:
        """RBU's order of removal at ratio 1 holds every smaller ratio, class by class."""
        labels, others = self._labels, setting | {"ratio": 1.0}
        targets = target_counts(labels, sampler.sampling_strategy, sampler.ratio, "under-sampling")
        order = next((order for known, order in self._orders if known == others), None)
        if order is None:
            full = clone(sampler).set_params(ratio=1.0)
            full.fit_resample(self._rows.X, self._rows.y)
            order = full.removal_order_
            self._orders.append((others, order))
        is_kept = np.ones(len(labels.codes), dtype=bool)
        for code, target in targets.items():
            is_kept[order[labels.codes[order] == code][: labels.counts[code] - target]] = False
        return np.flatnonzero(is_kept)
