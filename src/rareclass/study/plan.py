"""From the user's lists of methods and classifiers to the pairs that will be scored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from rareclass._core.estimators import configured, parameters_named, seeded
from rareclass.classifiers.inspecting import check_sampler, needs_of
from rareclass.classifiers.learner import takes
from rareclass.evaluation.thresholds import THRESHOLD_METRICS, Goal
from rareclass.study.classifiers import find_classifier
from rareclass.study.methods import Method, find_method
from rareclass.study.protocols import BASELINES, Protocol

Setting = dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """A method or a classifier, with the settings to tune among."""

    name: str
    title: str
    source: Any  # a `Method`, an estimator, or the name of a baseline
    settings: tuple[Setting, ...]
    is_unaided: bool = False  # tried with the method "none" alone

    @property
    def baseline(self) -> str | None:
        return self.source if isinstance(self.source, str) else None

    @property
    def gives_weights(self) -> bool:
        return isinstance(self.source, Method) and self.source.name == "guided"

    @cached_property
    def wants_table(self) -> bool:
        return needs_of(self.source, 0, {}).view == "given"


@dataclass(frozen=True)
class Task:
    """One method on one fold. Its resampled rows serve all of its classifiers."""

    dataset: str
    fold: int
    methods: tuple[Choice, ...]  # one, unless "none" and "threshold" share their fits
    classifiers: tuple[Choice, ...]  # all want the user's table, or none does
    criterion: tuple[str, ...]
    protocol: Protocol
    seed: int

    @property
    def method(self) -> Choice:
        return self.methods[0]

    @property
    def pairs(self) -> list[tuple[Choice, Choice]]:
        """Each method and classifier, in the order of the task's outcomes."""
        return list(product(self.methods, self.classifiers))


def joined(tasks: Iterable[Task]) -> list[Task]:
    """A tuned threshold sits on the very model that "none" fits, so the two are one task."""
    by_fits: dict[Any, Task] = {}
    for task in tasks:
        training = task.method.baseline in ("none", "threshold") or task.method.name
        key = task.dataset, task.fold, training, *(each.name for each in task.classifiers)
        if earlier := by_fits.get(key):
            task = replace(task, methods=earlier.methods + task.methods)
        by_fits[key] = task
    return list(by_fits.values())


class Cell(NamedTuple):
    """Where a score belongs."""

    dataset: str
    method: str
    classifier: str
    fold: int


@dataclass(frozen=True)
class Plan:
    methods: list[Choice]
    classifiers: list[Choice]
    protocol: Protocol
    criterion: tuple[str, ...]
    seed: int

    def __post_init__(self) -> None:
        if not any(self.tasks({"": 1})):
            lack = "takes sample" if self.methods[0].gives_weights else "has class"
            raise ValueError(f"None of these classifiers {lack} weights.")

    def tasks(self, n_folds: Mapping[str, int]) -> Iterator[Task]:
        batches = [
            (method, classifiers)
            for method in self.methods
            for wants_table in (False, True)
            if (classifiers := self._suited(method, wants_table))
        ]
        for dataset, count in n_folds.items():
            for fold, (method, classifiers) in product(range(count), batches):
                yield Task(
                    dataset, fold, (method,), classifiers, self.criterion, self.protocol, self.seed
                )

    def _suited(self, method: Choice, wants_table: bool) -> tuple[Choice, ...]:
        return tuple(
            each
            for each in self.classifiers
            if each.wants_table == wants_table
            and (method.baseline == "none" or not each.is_unaided)
            and (method.baseline != "weights" or parameters_named(each.source, "class_weight"))
            and (not method.gives_weights or takes(each.source, "sample_weight"))
        )

    def pair(self, method: str, classifier: str) -> tuple[Choice, Choice]:
        return (
            next(each for each in self.methods if each.name == method),
            next(each for each in self.classifiers if each.name == classifier),
        )

    def names(self, cell: Cell, chosen: Sequence[int]) -> dict[str, Any]:
        """The cell, with the settings that tuning chose spelled out."""
        method, classifier = self.pair(cell.method, cell.classifier)
        settings = method.settings[chosen[1]], classifier.settings[chosen[0]]
        spelled = [f"{key}={value!r}" for each in settings for key, value in sorted(each.items())]
        return cell._asdict() | {"parameters": ", ".join(spelled)}


def build_sampler(method: Choice, setting: Setting, seed: int) -> Any:
    if method.baseline:
        return None
    if isinstance(method.source, Method):
        return seeded(method.source.build(**setting), seed)
    sampler = clone(method.source).set_params(**setting)
    check_sampler(sampler)
    return seeded(sampler, seed)


def build_classifier(classifier: Choice, setting: Setting, seed: int, method: Choice) -> Any:
    model = configured(classifier.source, setting)
    if method.baseline == "weights":
        if not (names := parameters_named(model, "class_weight")):
            raise ValueError(f"{classifier.name} has no class weights.")
        model.set_params(**dict.fromkeys(names, "balanced"))
    return seeded(model, seed)


def goal_of(criterion: tuple[str, ...]) -> Goal:
    """Rankings have no threshold, and precision or recall alone would push it to one end."""
    if len(criterion) == 1 and criterion[0] in THRESHOLD_METRICS:
        return Goal(criterion[0])
    return Goal("f1" if criterion == ("precision",) else "balanced_accuracy")


def plan_methods(given: Any, protocol: Protocol, baselines: bool) -> list[Choice]:
    def by_name(name: str) -> tuple[str, str, Any, Any]:
        if (key := name.strip().lower()) in BASELINES:
            return key, BASELINES[key], key, {}
        method = find_method(name)
        grid = method.paper_grid if protocol.uses_paper_grids else {}
        return method.name, method.name, method, grid

    choices = _choices(protocol.methods if given is None else given, by_name, "fit_resample")
    for choice in choices:
        if choice.baseline and any(choice.settings):
            raise ValueError(f"{choice.name} has no settings to tune.")
        if choice.name in BASELINES and choice.name != choice.baseline:
            raise ValueError(f"{choice.name!r} is the name of a baseline. Choose another.")
        for setting in choice.settings:  # a mistyped parameter is an error now, not a failed fold
            build_sampler(choice, setting, 0)
    absent = [name for name in BASELINES if name not in {choice.baseline for choice in choices}]
    choices = _choices(absent if baselines else [], by_name, "") + choices
    if not choices:
        raise ValueError("There is no method to compare.")
    return choices


def plan_classifiers(given: Any, protocol: Protocol) -> list[Choice]:
    def by_name(name: str) -> tuple[str, str, Any, Any]:
        classifier = find_classifier(name)
        return classifier.name, classifier.title, classifier.build(), {}

    choices = _choices(protocol.classifiers if given is None else given, by_name, "predict")
    unaided = _choices(protocol.unaided if given is None else [], by_name, "")
    choices += [replace(each, is_unaided=True) for each in unaided]
    for choice in choices:
        for setting in choice.settings:
            clone(choice.source).set_params(**setting)
    if not choices:
        raise ValueError("There is no classifier to compare.")
    return choices


def _choices(
    given: Any, by_name: Callable[[str], tuple[str, str, Any, Any]], needed: str
) -> list[Choice]:
    choices: dict[str, Choice] = {}
    for label, entry, own_grid in _entries(given):
        if isinstance(entry, str):
            name, title, source, grid = by_name(entry)
        elif (
            (hasattr(entry, needed) or hasattr(type(entry), needed))
            and hasattr(entry, "get_params")
            and not isinstance(entry, type)
        ):
            name = title = type(entry).__name__
            source, grid = clone(entry), {}
        else:
            raise ValueError(f"{entry!r} is neither a name nor an estimator that has {needed}.")
        if label not in (None, name):
            name = title = str(label)
        if name in choices:
            raise ValueError(f"{name!r} is given twice. For two of a kind, name them in a dict.")
        settings = ParameterGrid(grid if own_grid is None else own_grid)
        choices[name] = Choice(name, title, source, tuple(settings))
    return list(choices.values())


def _entries(given: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Each entry's label, its name or estimator, and its grid."""
    if isinstance(given, str) or hasattr(given, "get_params") or _has_grid(given):
        given = [given]
    for label, entry in given.items() if isinstance(given, Mapping) else ((None, e) for e in given):
        yield (label, entry[0], entry[1]) if _has_grid(entry) else (label, entry, None)


def _has_grid(entry: Any) -> bool:
    return isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping | list)
