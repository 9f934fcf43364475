"""A pair that a comparison scored, as one estimator for the user's own table."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from rareclass._core.inputs import read_input
from rareclass._core.labels import read_labels
from rareclass.classifiers.estimators import takes
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.folds import Design
from rareclass.features.encoder import TableEncoder
from rareclass.study.data import Beside, Facts, remaining, without_columns
from rareclass.study.fingerprint import fingerprint
from rareclass.study.plan import Plan, build_classifier, build_sampler, with_threshold
from rareclass.study.significance import Pair


class Recipe(Pipeline):
    """A pipeline that fits as a comparison did, with its weights, groups and time."""

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        beside: Beside | None = None,
        transform_input: Any = None,
        memory: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.beside = beside

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """What is not given comes from the comparison's columns or, for its rows, its arrays."""
        table, model = read_input(X), self.steps[-1][1]
        n_rows = table.values.shape[0]
        labels = read_labels(y, n_rows)
        given = {"sample_weight": sample_weight, "groups": groups, "time": time}
        for role in [role for role, each in given.items() if each is None]:
            if not (self.beside and takes(model, role)):
                continue
            if role in self.beside.columns:
                given[role] = table.column(*table.positions([self.beside.columns[role]], role))
            elif role in self.beside.arrays:
                if fingerprint(labels.codes) != self.beside.labels:
                    raise ValueError(f"The comparison used {role}. Give it to fit for these rows.")
                given[role] = self.beside.arrays[role]
        design = Design.read(n_rows, **given)
        rows = Rows(X, labels.classes[labels.codes], design).take(design.counted(np.arange(n_rows)))
        for _, step in self.steps[:-1]:
            if hasattr(step, "fit_resample"):
                rows = rows.resampled(step, read_labels(rows.y, len(rows.y)))
            elif step not in (None, "passthrough"):
                rows = Rows(step.fit_transform(rows.X, rows.y), rows.y, rows.design)
        rows.fit(model)
        return self


def assemble(plan: Plan, pair: Pair, chosen: Sequence[int], datasets: list[Facts]) -> Recipe:
    """With several data sets, it says nothing of any one's columns or labels."""
    method, classifier = plan.pair(*pair)
    only = datasets[0] if len(datasets) == 1 else None
    unused, categorical = (only.unused, only.categorical) if only else ([], [])
    if classifier.wants_table:
        first = FunctionTransformer(without_columns, kw_args={"columns": unused})
        in_table = remaining(categorical, unused, not only or only.is_frame)
    else:
        first, in_table = TableEncoder(ignore=unused or None, categorical=categorical or None), None
        first.set_output(transform="default")
    smallest = min(min(each.counts.values()) for each in datasets)
    sampler = build_sampler(method, method.settings[chosen[1]], plan.seed, smallest, in_table)
    model = build_classifier(classifier, classifier.settings[chosen[0]], plan.seed, method)
    if method.baseline == "threshold":
        model = with_threshold(model, plan.criterion, only and only.positive, plan.seed)
    steps = {"table": first, "sampler": sampler, "classifier": model}
    present = [(name, step) for name, step in steps.items() if step is not None]
    return Recipe(present, beside=only.beside if only else None)
