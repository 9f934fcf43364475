"""`rareclass predict`."""

from pathlib import Path

from rareclass.cli import options


def predict(
    model: Path,
    /,
    *files: options.Files,
    output: options.Output,
    scheduler: options.Scheduler = None,
    scoring: options.Scoring = options.PLAINLY,
    reading: options.Reading = options.AS_FOUND,
) -> None:
    """Give new rows a class and a probability, by a saved model.

    Parameters
    ----------
    model
        A file from `rareclass train`.
    files
        The new rows: a file, a folder, or several files. Columns are matched by name.
    output
        The file to write: the new rows, with two more columns. Its name may choose a format.
    """
    from rareclass.cli.summaries import say_promise, say_scoring
    from rareclass.model.trained import load
    from rareclass.workflows.predicting import predict_file

    loaded = load(model)
    table = reading.scan(files, list(map(str, loaded.schema_.names)), scheduler)
    done = predict_file(loaded, table, output, inputs=[model], **vars(scoring))
    say_promise(done.fits[0][0], has_threshold=scoring.top is None)
    say_scoring(done, loaded.positive_, output)
