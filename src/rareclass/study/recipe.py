"""A pair that a comparison scored, as one estimator for the user's own table."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.pipeline import Pipeline

from rareclass._core.containers import count_rows
from rareclass._core.inputs import read_input
from rareclass._core.labels import read_labels
from rareclass.classifiers.inspecting import needs_of
from rareclass.classifiers.resampled import ResampledClassifier
from rareclass.model.classifier import RareClassifier
from rareclass.study.data import Beside, Facts
from rareclass.study.fingerprint import fingerprint
from rareclass.study.plan import Plan, build_classifier, build_sampler, goal_of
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
        given = {"sample_weight": sample_weight, "groups": groups, "time": time}
        beside = self.beside or Beside({}, {}, "", {})
        for role in [role for role, each in given.items() if each is None]:
            if role in beside.columns:
                table = read_input(X)
                given[role] = table.column(*table.positions([beside.columns[role]], role))
            elif role in beside.arrays:
                if fingerprint(read_labels(y, count_rows(X)).codes) != beside.labels:
                    raise ValueError(f"The comparison used {role}. Give it to fit for these rows.")
                given[role] = beside.arrays[role]
        for _, step in self.steps[:-1]:  # any that the user has put first
            X = step.fit_transform(X, y)
        self.steps[-1][1].fit(X, y, **given, **beside.fit_params)
        return self


def assemble(plan: Plan, pair: Pair, chosen: Sequence[int], datasets: list[Facts]) -> Recipe:
    """With several data sets, it says nothing of any one's columns or labels."""
    method, classifier = plan.pair(*pair)
    only = datasets[0] if len(datasets) == 1 else None
    estimator = build_classifier(classifier, classifier.settings[chosen[0]], plan.seed, method)
    sampler = build_sampler(method, method.settings[chosen[1]], plan.seed)
    view = needs_of(estimator, 0, {}).view
    if "standardize" in (sampler.get_params(deep=False) if sampler else ()):
        sampler.set_params(standardize=True)  # as distances always are in a comparison
    view = "auto" if view in ("given", "typed") else plan.protocol.view or view
    model = ResampledClassifier(estimator, sampler, n_draws=1, view=view)
    if isinstance(estimator, RareClassifier) and sampler is None:
        model = estimator  # it is calibrated already
    model.set_params(
        metric=goal_of(plan.criterion).metric,
        positive=only and only.positive,
        ignore=(only and only.unused) or None,
        categorical=(only and only.categorical) or None,
        random_state=plan.seed,
    )
    return Recipe([("classifier", model)], beside=only.beside if only else None)
