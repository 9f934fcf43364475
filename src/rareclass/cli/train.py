"""`rareclass train`."""

from rareclass.cli import options


def train(
    *files: options.Files,
    output: options.Output,
    target: options.Target = None,
    positive: options.Positive = None,
    group: options.Group = None,
    time: options.Time = None,
    weight: options.Weight = None,
    alike: options.Alike = False,
    ignore: options.Ignore = (),
    categorical: options.Categorical = (),
    report: options.Report = None,
    out_of_fold: str | None = None,
    jobs: int | None = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    deciding: options.Deciding = options.BY_METRIC,
    reading: options.Reading = options.AS_FOUND,
) -> None:
    """Learn from labelled rows, say what to expect, and save the model.

    Parameters
    ----------
    files
        The labelled rows: a file, a folder, or several files. They may be larger than memory.
    output
        The model file to write, for `rareclass predict`.
    out_of_fold
        Also write the table, with each row's probability from a model that never saw it.
    jobs
        How many threads to use. By default, one for each core.
    """
    table = reading.scan(files, target, scheduler)

    from rareclass.cli.printing import say
    from rareclass.cli.summaries import say_training
    from rareclass.workflows.training import train_file

    done = train_file(
        table,
        output,
        target=target,
        positive=positive,
        group=group,
        time=time,
        weight=weight,
        alike=alike,
        ignore=ignore,
        categorical=categorical,
        report=report,
        out_of_fold=out_of_fold,
        random_state=seed,
        n_jobs=jobs,
        **vars(deciding),
    )
    say_training(done, "the blend", done.model.fits_[0])
    for what, path in {"out-of-fold rows": out_of_fold, "report": report, "model": output}.items():
        if path is not None:
            say(f"Wrote the {what} to {path}")
