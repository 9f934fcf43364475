"""Each command beside a script that does the same, as whole processes; and the start-up."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from files import numbers
from harness import print_header, print_ratio, print_row, seconds, shown

SCRIPTS = Path(__file__).with_name("scripts.py")
COMMANDS = {
    "herding": "resample {0} -o {1}",
    "smote": "resample {0} -o {1} --method smote",
    "diagnose": "diagnose {0}",
    "compare": "compare {0}",
    "classify": "classify {0} --predict {0} -o {1}",
}


def timed(*arguments, enough=3, **variables):
    options = {"check": True, "capture_output": True, "env": os.environ | variables}
    return seconds(partial(subprocess.run, [sys.executable, *arguments], **options), enough)


def command(task, table, output):
    words = [each.format(table, output) for each in COMMANDS[task].split()]
    return "-m", "rareclass", *words, "--target", "label"


def start_up(table, output):
    print_header("Start-up", "import imblearn", "rareclass", "Ratio")
    print_ratio("`--help`", timed("-c", "import imblearn"), timed("-m", "rareclass", "--help"))
    print_header("On 1,000 rows", "With no kernel compiled", "Afterwards")
    for task in COMMANDS:
        with tempfile.TemporaryDirectory() as cache:
            run = partial(timed, *command(task, table, output), enough=1e-9, NUMBA_CACHE_DIR=cache)
            print_row(task, shown(run()), shown(run()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 30_000, 300_000])
    parser.add_argument("--only", choices=[*COMMANDS, "start-up"], nargs="+")
    options = parser.parse_args()
    tasks = [task for task in COMMANDS if task in (options.only or COMMANDS)]
    with tempfile.TemporaryDirectory() as folder:
        table, output = Path(folder, "in.csv"), Path(folder, "out.csv")
        numbers(1000, 4).to_csv(table, index=False)
        if "start-up" in (options.only or ["start-up"]):
            start_up(table, output)
        for task in tasks:
            timed(*command(task, table, output), enough=1e-9)  # fills Numba's cache
        print_header("Work", "Script", "rareclass", "Ratio")
        for n_rows in options.rows:
            numbers(n_rows, 4).to_csv(table, index=False)
            for task in tasks:
                peer, ours = (
                    timed(SCRIPTS, task, table, output),
                    timed(*command(task, table, output)),
                )
                print_ratio(f"{task}, {n_rows:,} x 20", peer, ours)


if __name__ == "__main__":
    main()
