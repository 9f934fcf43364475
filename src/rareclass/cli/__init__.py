"""The `rareclass` command. Each subcommand parses, calls the library and prints."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import wraps
from io import TextIOWrapper
from typing import Any

from cyclopts import App, Parameter

from rareclass import __version__
from rareclass.cli.classify import classify
from rareclass.cli.compare import compare
from rareclass.cli.diagnose import diagnose
from rareclass.cli.evaluate import evaluate
from rareclass.cli.methods import methods
from rareclass.cli.predict import predict
from rareclass.cli.resample import resample
from rareclass.cli.train import train


def _keeping_data_apart(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with its summary on standard error if a file goes to standard output."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        outputs = filter(None, map(options.get, ("output", "report", "out_of_fold")))
        with redirect_stdout(sys.stderr if any(map(_is_standard_output, outputs)) else sys.stdout):
            command(*arguments, **options)

    return run


def _within_jobs(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with `--jobs` as a limit from the first reading of a file."""

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        if (jobs := options.get("jobs")) is None:
            return command(*arguments, **options)
        if jobs == 1 and "numpy" not in sys.modules:  # BLAS starts its threads as it loads.
            os.environ["OMP_NUM_THREADS"] = "1"
        from rareclass._core.threads import thread_limit

        with thread_limit(jobs):
            return command(*arguments, **options)

    return run


def _is_standard_output(path: str) -> bool:
    from rareclass.tables.atomic import open_descriptor

    return path != os.devnull and open_descriptor(path) == 1


app = App(
    name="rareclass",
    help="Classification for when the class that matters is rare.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
_COMMANDS: list[Callable[..., None]] = [
    train,
    predict,
    diagnose,
    compare,
    classify,
    evaluate,
    resample,
    methods,
]
for place, command in enumerate(_COMMANDS):
    app.command(_keeping_data_apart(_within_jobs(command)), sort_key=place)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # a label may be beyond the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:  # the process is ours
        # In a read-only home, Matplotlib complains of a cache that a report does well without.
        logging.getLogger("matplotlib").setLevel(logging.ERROR)
    try:
        app(arguments)
        sys.stdout.flush()
    except ValueError as error:
        sys.exit("\n".join([f"Error: {error}", *getattr(error, "__notes__", [])]))
    except MemoryError:
        sys.exit("Error: There is not enough memory for this table.")
    except OSError as error:  # such as a full disk, or a closed pipe, behind standard output
        if arguments is None:  # Python flushes once more as it exits, and would fail again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1 if isinstance(error, BrokenPipeError) else f"Error: {error}")
