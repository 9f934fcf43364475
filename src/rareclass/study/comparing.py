"""`compare`: does resampling help here, and which kind?"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext
from typing import Any

from rareclass._core.estimators import as_seed
from rareclass._core.progress import progress
from rareclass._core.threads import within_n_jobs
from rareclass.study.data import Dataset, Prepared, prepare
from rareclass.study.evaluate import Outcome
from rareclass.study.fingerprint import code_version, fingerprint
from rareclass.study.plan import Cell, Choice, Plan, Task, joined, plan_classifiers, plan_methods
from rareclass.study.protocols import DEFAULT_METRIC, find_metric, find_protocol
from rareclass.study.results import Comparison
from rareclass.study.run import run
from rareclass.study.store import Store, open_store
from rareclass.tables.atomic import PathLike


@within_n_jobs
def compare(
    X: Any,
    y: Any = None,
    *,
    methods: Any = None,
    classifiers: Any = None,
    protocol: str = "quick",
    metric: str = DEFAULT_METRIC,
    baselines: bool = True,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    ignore: Any = None,
    categorical: Any = None,
    alike: bool = False,
    cv: Any = None,
    fit_params: dict[str, Any] | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Comparison:
    """Cross-validate each method with each classifier, and say what to use.

    Scaling, encoding, imputing, resampling and tuning see training rows only.

    Parameters
    ----------
    X, y
        Any table and its labels. For several data sets, give as `X` a dict from names to
        `(X, y)` or to `Dataset`, and no `y`.
    methods, classifiers : list or dict, optional
        Names from `rareclass methods`, or your own estimators. `(name or estimator, grid)` tunes
        one on inner folds. A dict gives them names of your own. A classifier that is or holds a
        pipeline gets the table as it is; any other gets the view of it that suits it.
    protocol : {"quick", "paper"}, default="quick"
        "quick" is 5 folds at default settings, twice if there are under 200 rare rows. "paper" is
        5x2 folds, with 3x2 tuning on the RBU paper's grids. Each has its own default lists.
    metric : str, default="average_precision"
        What to recommend by. Under "quick", also what to tune for.
    baselines : bool, default=True
        Whether to add "none", "weights" and "threshold", which resample nothing.
    groups, time, sample_weight : array-like or a column of X, optional
        No fold splits a group, and each fold tests on later rows than it fits on. Weights follow
        their rows, in fitting and scoring. A column named here is not a feature.
    positive : label, optional
        The class to detect. By default the rarer of two; three or more count equally.
    ignore, categorical
        As for `RadialUndersampler`.
    alike : bool, default=False
        Unless this is true, or groups, time or folds are given, "quick" looks for repeated people
        and for periods, and splits by those that change the result.
    cv : int, splitter or list of (train, test), optional
        Outer folds, in place of the protocol's.
    fit_params : dict, optional
        For the `fit` of every classifier. An `eval_set` is encoded like X and y.
    store : path, optional
        An SQLite file that keeps each finished result, so that the same call resumes.
    scheduler : str or dask.distributed.Client, optional
        A Dask cluster to run on, such as "tcp://127.0.0.1:8786".
    n_jobs : int, optional
        Local processes. By default, every core. Scores do not depend on it.
    random_state : int, default=0
        For the folds, and for each estimator that has no seed of its own.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(600, weights=[0.9], random_state=0)
    >>> result = compare(X, y, methods=["rbu"], classifiers=["logistic"])
    >>> result.scores["method"].unique().tolist()
    ['none', 'weights', 'threshold', 'rbu']
    >>> model = result.best_estimator().fit(X, y)
    """
    rules, metric = find_protocol(protocol), find_metric(metric)
    plan = Plan(
        plan_methods(methods, rules, baselines),
        plan_classifiers(classifiers, rules),
        rules,
        rules.criterion or (metric,),
        as_seed(random_state),
    )
    shared = {
        "groups": groups,
        "time": time,
        "sample_weight": sample_weight,
        "positive": positive,
        "ignore": ignore,
        "categorical": categorical,
        "alike": alike,
        "cv": cv,
        "fit_params": fit_params,
    }
    datasets, data, facts = dict(_datasets(X, y, shared)), {}, {}
    for name, dataset in datasets.items():
        try:
            data[name], facts[name] = prepare(dataset, plan)
        except ValueError as error:
            if len(datasets) > 1:
                error.add_note(about(name))
            raise
    with nullcontext() if store is None else open_store(store) as opened:
        outcomes, n_reused = _outcomes(plan, data, opened, n_jobs, scheduler)
    return Comparison(plan, facts, outcomes, metric, n_reused)


def about(dataset: str) -> str:
    """The note on an error that one of several data sets has caused."""
    return f"The data set is {dataset!r}."


def _datasets(X: Any, y: Any, shared: dict[str, Any]) -> Iterator[tuple[str, Dataset]]:
    if y is not None or isinstance(X, Dataset):
        X = {"data": X if y is None else (X, y)}
    if not (isinstance(X, Mapping) and X):
        raise ValueError("Give X and y, or a dict from names to (X, y).")
    for name, entry in X.items():
        if isinstance(entry, tuple | list) and len(entry) == 2:
            entry = Dataset(*entry)
        if not isinstance(entry, Dataset):
            raise ValueError(f"The data set {name!r} must be (X, y) or a Dataset.")
        unset = {key: value for key, value in shared.items() if getattr(entry, key) is None}
        yield str(name), dataclasses.replace(entry, **unset)


def _outcomes(
    plan: Plan, data: dict[str, Prepared], store: Store | None, n_jobs: int | None, scheduler: Any
) -> tuple[dict[Cell, Outcome], int]:
    """Every outcome in the plan's order, and how many came from the store."""
    keys: Any = store and _keys(plan, data)
    outcomes: dict[Cell, Any] = {}
    tasks = []
    for task in plan.tasks({name: len(each.folds) for name, each in data.items()}):
        left = []
        for method, classifier in task.pairs:
            stored = store and store.get(keys(task, method, classifier))
            outcomes[_cell(task, method, classifier)] = stored and Outcome(**stored)
            if not stored:
                left.append(classifier)
        if left:
            tasks.append(dataclasses.replace(task, classifiers=tuple(left)))
    tasks, n_reused = joined(tasks), sum(map(bool, outcomes.values()))

    finished = run(tasks, data, n_jobs, scheduler)
    with progress("Comparing", len(tasks)) as advance, closing(finished):
        for at, results in finished:
            task = tasks[at]
            done = list(zip(task.pairs, results, strict=True))
            outcomes |= {_cell(task, *pair): outcome for pair, outcome in done}
            if store:  # a failure is never kept: its cause may be gone next time
                store.add(
                    (keys(task, *pair), plan.names(_cell(task, *pair), each.chosen), vars(each))
                    for pair, each in done
                    if not each.error
                )
            advance(1)
    return outcomes, n_reused


def _cell(task: Task, method: Choice, classifier: Choice) -> Cell:
    return Cell(task.dataset, method.name, classifier.name, task.fold)


def _keys(plan: Plan, data: dict[str, Prepared]) -> Callable[[Task, Choice, Choice], str]:
    """A result's key covers all that it depends on, and no name."""
    code = code_version(), plan.protocol.inner, plan.protocol.view, plan.seed
    choices = {
        id(each): fingerprint(each.source, each.settings)
        for each in [*plan.methods, *plan.classifiers]
    }
    rows = {name: fingerprint(dataclasses.replace(each, given=None)) for name, each in data.items()}
    tables = {name: fingerprint(each.given) for name, each in data.items()}

    def key(task: Task, method: Choice, classifier: Choice) -> str:
        is_tuned = len(method.settings) * len(classifier.settings) > 1
        return fingerprint(
            code,
            rows[task.dataset],
            (classifier.wants_table or hasattr(method.source, "fit_resample"))
            and tables[task.dataset],
            task.fold,
            choices[id(method)],
            choices[id(classifier)],
            (is_tuned or method.baseline == "threshold") and task.criterion,
        )

    return key
