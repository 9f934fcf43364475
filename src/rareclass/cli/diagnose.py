"""`rareclass diagnose`."""

from json import dumps

from rareclass.cli.options import (
    AS_FOUND,
    Categorical,
    Files,
    Ignore,
    Positive,
    Reading,
    Report,
    Target,
)


def diagnose(
    *files: Files,
    target: Target = None,
    positive: Positive = None,
    json: bool = False,
    report: Report = None,
    ignore: Ignore = (),
    categorical: Categorical = (),
    type_all: bool = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Say how rare and how hard a class is, what to check in the file, and what to try.

    Parameters
    ----------
    files
        The table to read: a file, a folder, or several files. It may be larger than memory.
    json
        Print everything as JSON, with the type of each positive row.
    type_all
        Type every positive row of a very large table, and not a sample of them.
    """
    from rareclass.tables.atomic import check_output

    if report is not None:
        check_output(report, files)
    table = reading.scan(files, target)

    from rareclass.workflows.diagnosing import diagnose_file

    found = diagnose_file(
        table,
        target=target,
        positive=positive,
        ignore=ignore,
        categorical=categorical,
        type_all=type_all,
        reading=vars(reading),
    )
    if report is not None:
        from rareclass.report import write

        write(found, report, files)
    if json:
        print(dumps(found.to_dict(), allow_nan=False))
    else:
        print(found.summary() + f"\n\nWrote the report to {report}" * (report is not None))
