"""`rareclass evaluate`."""

from json import dumps
from pathlib import Path

from rareclass.cli import options


def evaluate(
    *files: options.Files,
    target: options.Target = None,
    model: Path | None = None,
    score: str | None = None,
    by: str | None = None,
    positive: options.Positive = None,
    threshold: float | None = None,
    weight: options.Weight = None,
    group: str | None = None,
    json: bool = False,
    report: options.Report = None,
    reading: options.Reading = options.AS_FOUND,
) -> None:
    """Judge a saved model, or any tool's scores, against the true labels.

    Parameters
    ----------
    files
        The labelled rows: a file, a folder, or several files. They may be larger than memory.
    model
        A file from `rareclass train`, to score the rows with.
    score
        In place of a model, the column of scores. Higher means likelier to be positive.
    by
        Also give the figures for each value of this column, or for its periods or bands.
    threshold
        Flag the rows from this score up. By default, as they were predicted.
    group
        A column, such as the patient, whose rows are not independent of each other.
    json
        Print everything as JSON.
    """
    from rareclass.tables.atomic import check_output
    from rareclass.workflows.evaluating import check_source, evaluate_file

    check_source(model, score)
    inputs = [*files] if model is None else [*files, model]
    if report is not None:
        check_output(report, inputs)
    loaded = None
    if model is not None:
        from rareclass.model.trained import load

        loaded = load(model)
    found = evaluate_file(
        reading.scan(files, target),
        target=target,
        model=loaded,
        score=score,
        by=by,
        positive=positive,
        threshold=threshold,
        weight=weight,
        group=group,
    )
    if report is not None:
        from rareclass.report import write

        write(found, report, inputs)
    if json:
        print(dumps(found.to_dict(), allow_nan=False))
    else:
        print(found.summary() + f"\n\nWrote the report to {report}" * (report is not None))
