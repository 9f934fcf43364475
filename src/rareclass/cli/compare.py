"""`rareclass compare`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rareclass.cli.options import (
    AS_FOUND,
    Alike,
    Categorical,
    Group,
    Ignore,
    Positive,
    Reading,
    Report,
    Seed,
    Target,
    Time,
    Weight,
)
from rareclass.study.protocols import DEFAULT_METRIC, find_metric


def compare(
    *files: Annotated[Path, Parameter(name="FILE")],
    target: Target = None,
    methods: list[str] | None = None,
    classifiers: list[str] | None = None,
    protocol: Literal["quick", "paper"] = "quick",
    metric: str = DEFAULT_METRIC,
    positive: Positive = None,
    group: Group = None,
    time: Time = None,
    weight: Weight = None,
    alike: Alike = False,
    ignore: Ignore = (),
    categorical: Categorical = (),
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None,
    report: Report = None,
    store: str | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
    seed: Seed = 0,
    reading: Reading = AS_FOUND,
) -> None:
    """Find out whether resampling helps, and what to use.

    No resampling, class weights and a tuned threshold are always tried too.

    Parameters
    ----------
    files
        The tables to read. Each is a data set, and none is changed.
    methods
        Names from `rareclass methods`, with commas between. By default, herding,rbu,rus,smote.
    classifiers
        Likewise. By default, logistic,boosting, and blend without resampling.
    protocol
        quick tries default settings. paper tunes all of the RBU paper's methods, on 5x2 folds.
    metric
        What to recommend by: average_precision, roc_auc, g_mean, balanced_accuracy, f1, mcc,
        precision, recall or brier.
    output
        Write the scores of every fold to this CSV file.
    store
        Keep finished work in this file, so that the same command resumes.
    scheduler
        The address of a Dask cluster to run on, such as tcp://127.0.0.1:8786.
    jobs
        How many processes to use. By default, one for each core.
    """
    metric, tables = find_metric(metric), [reading.read(file, target) for file in files]

    from rareclass.cli.printing import note_similar_labels, say
    from rareclass.workflows.comparing import compare_files

    try:
        done = compare_files(
            tables,
            target=target,
            positive=positive,
            group=group,
            time=time,
            weight=weight,
            alike=alike,
            ignore=ignore,
            categorical=categorical,
            output=output,
            report=report,
            store=store,
            methods=_names(methods),
            classifiers=_names(classifiers),
            protocol=protocol,
            metric=metric,
            scheduler=scheduler,
            n_jobs=jobs,
            random_state=seed,
        )
    except KeyboardInterrupt:
        if store:
            print(f"Stopped. The same command resumes from {store}.", file=sys.stderr)
        raise
    result = done.comparison
    say(result.summary())
    note_similar_labels(done.similar_labels)
    if result.n_reused:
        say(f"{result.n_reused:,} of the {len(result.scores):,} results came from {store}.")
    for what, path in {"scores": output, "report": report}.items():
        if path is not None:
            say(f"Wrote the {what} to {path}")
    if result.best is None:
        sys.exit(1)


def _names(lists: list[str] | None) -> list[str] | None:
    return lists and [name for each in lists for name in each.split(",") if name.strip()]
