"""`rareclass classify`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rareclass.cli import options
from rareclass.study.classifiers import CLASSIFIERS
from rareclass.study.protocols import BASELINES


def classify(
    *train: Annotated[Path, Parameter(name="TRAIN")],
    predict: Annotated[list[Path], Parameter(consume_multiple=False)],
    output: options.Output,
    target: options.Target = None,
    classifier: str | None = None,
    method: str = "none",
    positive: options.Positive = None,
    group: options.Group = None,
    time: options.Time = None,
    weight: options.Weight = None,
    alike: options.Alike = False,
    ignore: options.Ignore = (),
    categorical: options.Categorical = (),
    seed: options.Seed = 0,
    deciding: options.Deciding = options.BY_METRIC,
    scoring: options.Scoring = options.PLAINLY,
    reading: options.Reading = options.AS_FOUND,
    predict_sheet: Annotated[str | None, Parameter(group="Reading files")] = None,
) -> None:
    """Train and predict in one step, with any classifier and method.

    Parameters
    ----------
    train
        The labelled rows: a file, a folder, or several files.
    predict
        The new rows, likewise. Repeat the option for several files. Columns match by name.
    output
        The file to write: the new rows, with two more columns. Its name may choose a format.
    classifier
        A name from `rareclass methods`. By default, blend.
    method
        A resampling method, such as the one that `rareclass compare` recommends.
    predict_sheet
        The sheet of the new rows, if it is not the one that --sheet names.
    """
    known = reading.scan(train, target)
    reading = replace(reading, sheet=predict_sheet or reading.sheet)
    new = reading.read_new_rows(predict, known, target)

    from rareclass.cli.summaries import say_scoring, say_training
    from rareclass.workflows.classifying import classify_file

    done = classify_file(
        known,
        new,
        output,
        target=target,
        classifier=classifier,
        method=method,
        positive=positive,
        group=group,
        time=time,
        weight=weight,
        alike=alike,
        ignore=ignore,
        categorical=categorical,
        random_state=seed,
        **vars(deciding),
        **vars(scoring),
    )
    title = f"{CLASSIFIERS[done.classifier].title} with {BASELINES.get(done.method, done.method)}"
    say_training(done.training, title, done.scoring.fits[0][0], has_threshold=scoring.top is None)
    say_scoring(done.scoring, done.positive, output)
