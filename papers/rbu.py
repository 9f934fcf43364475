"""Rerun the study of the Radial-Based Undersampling paper (Koziarski, 2020).

Stop it at any time: the same command resumes from the store.
"""

import argparse
from pathlib import Path

import rbu_pictures
import rbu_study as study
import rbu_tables as tables
from saving import panels, save

from rareclass import plots
from rareclass.datasets import FINAL, PRELIMINARY

ROOT = Path(__file__).resolve().parents[1]


def _sets(names, options):
    return study.load([each for each in names if each in (options.sets or names)], options.folds)


def _running(options):
    options.store.parent.mkdir(parents=True, exist_ok=True)
    return {"store": options.store, "scheduler": options.scheduler}


def types(options):
    table = tables.table_1(study.describe(_sets(PRELIMINARY + FINAL, options)), options.published)
    save(options.output, {"table1": table})
    if "exact" in table:
        missed = ", ".join(table.index[~table["exact"]]) or "none"
        print(f"Table 1: types are exact on {table['exact'].sum()} of {len(table)} sets.")
        print(f"The others: {missed}.")


def pictures(options):
    rbu_pictures.draw(options.output)


def timing(options):
    table = study.time_against_rbo(options.rows)
    save(options.output, {"timing": table}, {"timing": tables.draw_timing(table)})
    print(table.round(4).to_string())


def sweeps(options):
    table = tables.sweep_table(study.sweep(_sets(PRELIMINARY, options), **_running(options)))
    figures = {f"sweep-{each}": tables.draw_sweep(table, each) for each in ("gamma", "ratio")}
    save(options.output, {"sweeps": table}, figures)


def methods(options):
    datasets = _sets(FINAL, options)
    scores = study.compete(datasets, options.methods, **_running(options))
    described, papers = study.describe(datasets), tables.of_the_paper(scores)
    extended = tables.means(scores, tables.METRICS | tables.FROM_SCORES)
    failed = scores.dropna(subset="error").groupby(["dataset", "method"])
    found = {
        "table2": tables.rank_table(papers, "rbu"),
        "table2-extended": tables.rank_table(extended, "herding"),
        "table3": tables.table_3(papers, described),
        "win-tie-loss": tables.wins(papers),
        "failures": failed.agg(folds=("fold", "nunique"), error=("error", "first")),
    }
    if options.published:
        found["table2"], found["agreement"] = tables.beside_table_2(
            found["table2"], options.published
        )
        print(found["agreement"].round(2).to_string())
        print(f"Table 2: median Spearman correlation {found['agreement']['spearman'].median():.3f}")
    g_means = {name: table for (name, metric), table in extended.items() if metric == "G-mean"}
    figures = {
        "win-tie-loss": tables.draw_wins(papers),
        "scatter": tables.draw_scatters(papers, described),
        "ranks": panels(
            {f"{name}, G-mean": table for name, table in g_means.items()},
            lambda table, ax: plots.critical_difference(table, alpha=tables.ALPHA, ax=ax),
            size=(4.8, 5),
        ),
    }
    save(options.output, found, figures)


PARTS = {part.__name__: part for part in (types, pictures, timing, sweeps, methods)}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=[*PARTS], help="default: all")
    add("--folds", type=Path, help="the author's folds, as JSON; default: seeded ones")
    add("--published", type=Path, help="a folder with rbu-table1.csv and rbu-table2.csv")
    add("--output", type=Path, default=ROOT / "docs/results/rbu", help="default: docs/results/rbu")
    add("--store", type=Path, default=ROOT / "build/rbu.sqlite", help="default: build/rbu.sqlite")
    add("--scheduler", help="a Dask cluster's address")
    add("--sets", nargs="+", choices=PRELIMINARY + FINAL, metavar="NAME", help="only these")
    add("--methods", nargs="+", choices=study.METHODS, default=study.METHODS, metavar="NAME")
    add("--rows", type=int, default=8000, help="the largest size to time (default: 8000)")
    options = parser.parse_args(arguments)
    try:
        save(options.output)  # an unwritable folder shows before the long part
        for name in options.parts:
            PARTS[name](options)
    except (ValueError, OSError) as error:
        parser.exit(1, f"Error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped. The same command resumes.\n")
    print(f"Tables and pictures are in {options.output}.")


if __name__ == "__main__":
    main()
