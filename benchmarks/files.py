"""Time `rareclass resample` on large files, beside a script that does the same with pandas.

Both sides run as whole processes, imports included.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import gaussian, print_header, print_ratio, seconds

PANDAS = """
import sys
import pandas as pd
from imblearn.under_sampling import RandomUnderSampler

path, output, kind, *engine = sys.argv[1:]
frame = getattr(pd, f"read_{kind}")(path, **dict(zip(["engine"], engine)))
X, y = RandomUnderSampler(random_state=0).fit_resample(frame.drop(columns="label"), frame["label"])
getattr(X.assign(label=y), f"to_{kind}")(output, index=False)
"""
KINDS = {".csv": "csv", ".gz": "csv", ".xlsx": "excel", ".parquet": "parquet"}


def numbers(n_rows, decimals=None):
    """Nineteen columns of floats and a label, of which 5% are rare."""
    X, y = gaussian(n_rows, 19)
    frame = pd.DataFrame(X if decimals is None else X.round(decimals)).add_prefix("x")
    return frame.assign(label=np.where(y, "fraud", "ok"))


def mixed(n_rows):
    """The same, but with four columns of counts and four of words."""
    frame = numbers(n_rows, 2)
    for at in range(4):
        frame[f"x{at}"] = (frame[f"x{at}"].abs() * 20).astype(int)
        words = ["north", "east", "south", "west"]
        frame[f"x{at + 4}"] = pd.cut(frame[f"x{at + 4}"], 4, labels=words).astype(str)
    return frame


def timed(*arguments):
    run = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    run()  # fills the disk cache, and Numba's
    return seconds(run, enough=10)


def compare(title, frame, path, methods=("rus",), engine=()):
    kind, output = KINDS[path.suffix], path.with_name(f"out-{path.name}")
    getattr(frame, f"to_{kind}")(path, index=False)
    peer = timed("-c", PANDAS, path, output, kind, *engine)
    command = ["-m", "rareclass", "resample", path, "-o", output, "--target", "label"]
    for method in methods:
        work = f"{len(frame):,} x {frame.shape[1]}, {title}: {method}"
        print_ratio(work, peer, timed(*command, "--method", method))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="a workbook gets a tenth")
    n_rows = parser.parse_args().rows
    print_header("Work", "pandas and RandomUnderSampler", "rareclass", "Ratio")
    with tempfile.TemporaryDirectory() as name:
        folder, short = Path(name), numbers(n_rows, 4)
        compare("CSV, 4 decimals", short, folder / "a.csv", ("rus", "rbu", "herding"))
        compare("CSV, 17 digits", numbers(n_rows), folder / "a.csv")
        compare("CSV, mixed types", mixed(n_rows), folder / "a.csv")
        compare("gzipped CSV", short, folder / "a.csv.gz")
        compare("Parquet", short, folder / "a.parquet")
        sheet = short[: n_rows // 10]
        compare("workbook", sheet, folder / "a.xlsx")
        compare("workbook, pandas with calamine", sheet, folder / "a.xlsx", engine=["calamine"])


if __name__ == "__main__":
    main()
