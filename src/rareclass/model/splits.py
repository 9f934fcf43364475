"""The training rows as members see them, in each fold and in the final fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rareclass._core.arrays import Bytes, Floats, Integers
from rareclass._kernels.scoring import N_BINS
from rareclass.model.features import Inputs
from rareclass.model.levels import Levels, encode_levels
from rareclass.model.task import Sample, Task
from rareclass.trees.bins import GAP, Bins

_LEAST_COMMON, _LEAST_COMMON_CHECKED = 3000, 6000


class Prepared:
    """The features that are the same in every fold, because no label is used for them here."""

    def __init__(self, numbers: Floats, categories: list[Levels], values: Floats) -> None:
        self.bins, self.categories = Bins.learn(numbers), categories
        self.binned = self.bins.of(numbers)
        self.codes = [each.codes(values) for each in categories]
        #: For each number and bin, the count of rows and their mean value.
        self.counts, self.centres = np.zeros((2, len(numbers), N_BINS))
        for feature, own in enumerate(self.binned):
            self.counts[feature] = np.bincount(own, minlength=N_BINS)
            self.centres[feature] = np.bincount(own, numbers[feature], N_BINS)
        self.centres[:, GAP] = 0
        self.centres /= np.maximum(self.counts, 1)


@dataclass(frozen=True, eq=False)
class Split:
    task: Task
    prepared: Prepared
    fit: Integers
    test: Integers
    inputs: Inputs  # of all rows, with the categories encoded from the labels of `fit` alone
    level_bins: list[Bytes]

    @classmethod
    def of(cls, task: Task, prepared: Prepared, fit: Integers, test: Integers) -> Split:
        weights, labels = task.weights[fit], task.is_rare[fit]
        residuals = labels - np.average(labels, weights=weights)
        bins, level_bins = [prepared.binned], []
        for levels, codes in zip(prepared.categories, prepared.codes, strict=True):
            of_levels, of_rows = encode_levels(
                codes[fit], len(levels), residuals, weights, task.blocks[fit]
            )
            level_bins.append(of_levels)
            bins.append(of_levels.take(codes, axis=1))
            bins[-1][:, fit] = of_rows
        inputs = Inputs(np.concatenate(bins), prepared.codes)
        return cls(task, prepared, fit, test, inputs, level_bins)

    @cached_property
    def sample(self) -> Sample:
        """The rows to fit on."""
        return self.task.sample(self.fit, _LEAST_COMMON)

    @cached_property
    def check(self) -> Sample:
        """The held-out rows by which a member's setting is chosen."""
        return self.task.sample(self.test, _LEAST_COMMON_CHECKED)
