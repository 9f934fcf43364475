"""Time and peak memory of the commands on generated tables of any size, beside their peers.

    python benchmarks/streaming.py --rows 10000000 100000000
    python benchmarks/streaming.py --rows 20000000 --format csv --work train predict

Each side runs once, as a whole process, imports included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from harness import print_header, print_row, shown
from scipy.special import expit
from sklearn.metrics import average_precision_score

# A child inherits its parent's peak of memory, so a small process starts each command.
LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""
POLARS = """
import sys, polars as pl
path, output = sys.argv[1:]
rows = pl.scan_parquet(path) if path.endswith("parquet") else pl.scan_csv(path)
share = rows.select(pl.col("rare").mean()).collect(engine="streaming").item()
is_drawn = pl.col("row").hash(0) < int(share / (1 - share) * 2**64)
kept = rows.with_row_index("row").filter((pl.col("rare") == 1) | is_drawn).drop("row")
kept.sink_parquet(output) if output.endswith("parquet") else kept.sink_csv(output)
"""
DUCKDB = """
import sys, duckdb
path, output = sys.argv[1:]
((share,),) = duckdb.sql(f"select avg(rare) from '{path}'").fetchall()
kept = f"select * from '{path}' where rare = 1 or random() < {share / (1 - share)}"
duckdb.sql(f"copy ({kept}) to '{output}'")
"""
# With so rare a class, small leaves and unbounded steps make LightGBM diverge.
LIGHTGBM = """
import sys, lightgbm, pandas as pd
def read(path):
    rows = pd.read_parquet(path) if path.endswith("parquet") else pd.read_csv(path)
    return rows.astype({"shop": "category", "region": "category"})
rows = read(sys.argv[1])
settings = {"objective": "binary", "learning_rate": 0.05, "lambda_l2": 10, "max_delta_step": 2,
            "min_sum_hessian_in_leaf": 5, "verbose": -1}
y = rows.pop("rare")
model = lightgbm.train(settings, lightgbm.Dataset(rows, y), 200)
model.save_model(sys.argv[2])
"""
WORK = ("rus", "guided", "herding", "diagnose", "train", "predict", "evaluate", "lightgbm")
PART_ROWS, TEST_ROWS, N_SHOPS, N_REGIONS = 500_000, 1_000_000, 2000, 50


def generated(n_rows, seed):
    """Eighteen numbers, two categories and a label, with each row's true probability."""
    rng = np.random.default_rng([1, seed])
    x = rng.normal(size=(18, n_rows)).round(4)
    shop, region = rng.integers(N_SHOPS, size=n_rows), rng.integers(N_REGIONS, size=n_rows)
    risk = np.random.default_rng(0).normal(size=N_SHOPS)
    log_odds = 1.5 * x[0] + np.abs(x[1]) + 2 * ((x[2] > 1) & (x[3] < 0)) + risk[shop] - 10.5
    truth = expit(log_odds + 0.5 * x[4] * (region % 2))
    columns = {f"x{at}": each for at, each in enumerate(x)}
    for name, codes in {"shop": shop, "region": region}.items():
        columns[name] = pa.array([f"{name} {n}" for n in range(N_SHOPS)]).take(codes)
    return pa.table(columns | {"rare": (rng.random(n_rows) < truth).astype(np.int8)}), truth


def save(path, n_rows):
    kind = pq.ParquetWriter if path.suffix == ".parquet" else pyarrow.csv.CSVWriter
    with kind(path, generated(1, 0)[0].schema) as writer:
        for seed, start in enumerate(range(0, n_rows, PART_ROWS), 1):
            writer.write_table(generated(min(PART_ROWS, n_rows - start), seed)[0])


def measure(title, *arguments):
    start = time.perf_counter()
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    cpu, peak = map(float, subprocess.check_output(command).split())
    peak *= 1 if sys.platform == "darwin" else 1024
    print_row(title, shown(time.perf_counter() - start), shown(cpu), f"{peak / 1e9:.2f} GB")


def run(tables, folder, n_rows, suffix, work):
    table, output = tables / f"{n_rows}.{suffix}", folder / f"output.{suffix}"
    ours, theirs = folder / "table.model", folder / "lightgbm.txt"
    if not table.exists():
        save(draft := folder / table.name, n_rows)
        draft.rename(table)
    print_header(f"{n_rows:,} x 20, {suffix}", "Time", "CPU", "Peak memory")
    for method in [each for each in WORK[:3] if each in work]:
        options = ["--target", "rare", "--method", method, "-o", output]
        measure(f"`resample`, {method}", "-m", "rareclass", "resample", table, *options)
        if method == "rus":
            measure("Polars, streaming", "-c", POLARS, table, output)
            measure("DuckDB", "-c", DUCKDB, table, output)
    if "diagnose" in work:
        measure("`diagnose`", "-m", "rareclass", "diagnose", table, "--target", "rare")
    if {"train", "predict", "evaluate"} & set(work):
        measure("`train`", "-m", "rareclass", "train", table, "--target", "rare", "-o", ours)
    if "predict" in work:
        measure("`predict`", "-m", "rareclass", "predict", ours, table, "-o", output)
    if "evaluate" in work:
        measure(
            "`evaluate`", "-m", "rareclass", "evaluate", table, "--target=rare", "--model", ours
        )
    if "lightgbm" in work:
        measure("pandas and LightGBM", "-c", LIGHTGBM, table, theirs)
    if ours.exists() or theirs.exists():
        score(ours, theirs)


def score(ours, theirs):
    import lightgbm

    import rareclass

    table, truth = generated(TEST_ROWS, 0)
    rows = table.to_pandas().astype({"shop": "category", "region": "category"})
    y, found = rows.pop("rare"), {"The true probabilities": truth}
    if ours.exists():
        found["`train`"] = rareclass.load(ours).predict_proba(rows)[:, 1]
    if theirs.exists():
        found["LightGBM"] = lightgbm.Booster(model_file=os.fspath(theirs)).predict(rows)
    print_header(f"On {TEST_ROWS:,} new rows", "Average precision", "Mean probability")
    for title, shares in found.items():
        print_row(title, f"{average_precision_score(y, shares):.4f}", f"{shares.mean():.6f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000_000])
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--work", choices=WORK, nargs="+", default=WORK[:-1])
    parser.add_argument(
        "--folder", help="keep the tables here for the next run: 50 to 150 bytes a row"
    )
    given = parser.parse_args()
    for n_rows in given.rows:
        with tempfile.TemporaryDirectory(dir=given.folder) as name:
            run(Path(given.folder or name), Path(name), n_rows, given.format, given.work)


if __name__ == "__main__":
    main()
