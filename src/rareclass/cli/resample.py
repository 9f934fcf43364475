"""`rareclass resample`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rareclass._core.errors import listed
from rareclass.cli.options import AS_FOUND, Categorical, Ignore, Reading, Scheduler, Seed, Target
from rareclass.study.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from rareclass.workflows.resampling import Resampled

_MOSTLY = 0.9


def resample(
    files: list[Path],
    /,
    *,
    output: Annotated[str, Parameter(name=["--output", "-o"])],
    target: Target = None,
    method: str = DEFAULT_METHOD,
    ratio: float | None = None,
    gamma: float | None = None,
    weight_column: str | None = None,
    seed: Seed = 0,
    ignore: Ignore = (),
    categorical: Categorical = (),
    scheduler: Scheduler = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Balance the classes of a CSV, Excel, Parquet or KEEL file.

    Resample training data only: a score measured on resampled rows is not the real one.

    Parameters
    ----------
    files
        The table to read: a file, several, a folder, a pattern, or - for standard input. It is
        never changed. With rus, guided or herding it may be larger than memory.
    output
        The file to write, in the input's format unless its name ends with .csv, .xlsx or .parquet.
    method
        One of those that `rareclass methods` lists.
    ratio
        The share of the gap between classes to close, from 0 to 1. By default, all of it.
    gamma
        For rbu and rbo, the spread of each row's influence, in standard deviations (0.05).
    weight_column
        Add a column of this name, with weights that undo the undersampling. The method guided
        always adds one, by default sample_weight.
    """
    table = reading.scan(files, target, scheduler)

    from rareclass.workflows.resampling import resample_file

    result = resample_file(
        table,
        output,
        target=target,
        method=method,
        ignore=ignore,
        categorical=categorical,
        weight_column=weight_column,
        ratio=ratio,
        gamma=gamma,
        random_state=seed,
    )
    _report(result, output)


def _report(result: Resampled, output: str) -> None:
    from rareclass.cli.printing import note_similar_labels, print_table, say

    counts = [(label, count, result.after[label]) for label, count in result.before.items()]
    print_table(["Class", "Before", "After"], counts)
    say("")
    note_similar_labels(result.similar_labels)
    if result.left_out is not None:
        say(f"Left out of distances: {listed(result.left_out)}.")
    if (ties := getattr(result.sampler, "tie_fraction_", None)) is not None:
        say(f"Ties: {ties:.0%} of removals, settled at random.")
        if ties >= _MOSTLY:
            say("That is close to random undersampling. A larger --gamma gives fewer ties.")
    if n_new := result.n_new:
        copies = result.copy_fraction
        say(f"The last {n_new:,} rows are new. {copies:.0%} of them are copies of real rows.")
    if name := result.weight_column:
        say(f"The column {name!r} has weights that undo the sampling. Fit with them, not on them.")
    say(f"Wrote {sum(result.after.values()):,} rows to {output}")
