"""From the scores of every fold to the RBU paper's tables and charts."""

import numpy as np
import pandas as pd
from rbu_study import METHODS
from saving import panels

from rareclass import plots, stats

ALPHA = 0.10
# The paper's AUC is of hard predictions, which makes it balanced accuracy.
METRICS = {
    "Precision": "precision",
    "Recall": "recall",
    "F-measure": "f1",
    "AUC": "balanced_accuracy",
    "G-mean": "g_mean",
}
FROM_SCORES = {"ROC AUC": "roc_auc", "Average precision": "average_precision"}
TYPES = ["safe", "borderline", "rare", "outlier"]
ROW = ["classifier", "metric"]


def means(scores, metrics):
    """For each classifier and metric, data sets by methods. A failed fold leaves no mean."""
    tables = {}
    for classifier, rows in scores.groupby("classifier", sort=False):
        for title, name in metrics.items():
            by_fold = rows.pivot(index=["dataset", "fold"], columns="method", values=name)
            table = by_fold.groupby("dataset").agg(lambda folds: folds.mean(skipna=False))
            tables[classifier.upper(), title] = table[rows["method"].unique()]
    return tables


def of_the_paper(scores):
    return means(scores[scores["method"].isin(METHODS)], METRICS)


def table_1(described, published):
    if published is None:
        return described.round(2)
    theirs = pd.read_csv(published / "rbu-table1.csv", index_col="name").loc[described.index, TYPES]
    is_exact = (described[TYPES] - theirs).abs().max(axis=1) < 0.0051
    return described.round(2).join(theirs.add_prefix("paper_")).assign(exact=is_exact)


def rank_table(tables, method):
    """Mean ranks, and where `method` is significantly better or worse, by Friedman and Shaffer."""
    parts = {}
    for row, table in tables.items():
        part = pd.DataFrame({"mean_rank": stats.mean_ranks(table), "mean": table.mean()})
        part[f"{method}_significantly"] = ""
        if stats.friedman(table).p_value < ALPHA:
            for one, other, lead, _, adjusted in stats.pairwise(table).itertuples(index=False):
                if adjusted < ALPHA and method in (one, other):
                    rival, lead = (other, lead) if one == method else (one, -lead)
                    part.loc[rival, f"{method}_significantly"] = "better" if lead > 0 else "worse"
        parts[row] = part
    return pd.concat(parts, names=[*ROW, "method"])


def beside_table_2(ranks, published):
    """Our table with the paper's columns beside it, and how well each of its rows agrees."""
    theirs = pd.read_csv(published / "rbu-table2.csv", keep_default_na=False)
    theirs = theirs.assign(method=theirs["method"].str.lower()).set_index([*ROW, "method"])
    both = ranks.join(theirs.add_prefix("paper_"))
    rows = {}
    for row, part in both.groupby(ROW, sort=False):
        part = part.droplevel(ROW)
        gaps = part["mean_rank"] - part["paper_mean_rank"]
        rows[row] = {
            "spearman": part["mean_rank"].corr(part["paper_mean_rank"], method="spearman"),
            "same_marks": (part["rbu_significantly"] == part["paper_rbu_significantly"]).sum() - 1,
            "rbu": part.loc["rbu", "mean_rank"],
            "paper_rbu": part.loc["rbu", "paper_mean_rank"],
            "furthest": gaps.abs().idxmax(),
            "by": gaps[gaps.abs().idxmax()],
        }
    return both, pd.DataFrame.from_dict(rows, orient="index").rename_axis(ROW)


def table_3(tables, described):
    parts = {
        row: stats.rank_correlations(table, "rbu", described[TYPES])
        for row, table in tables.items()
    }
    return pd.concat(parts, names=[*ROW, "type"])


def wins(tables):
    parts = {row: stats.win_tie_loss(table, "rbu") for row, table in tables.items()}
    return pd.concat(parts, names=[*ROW, "method"])


def draw_wins(tables):
    shown = {f"NB, {metric}": tables["NB", metric] for metric in ("F-measure", "AUC", "G-mean")}
    return panels(shown, lambda table, ax: plots.win_tie_loss(table, "rbu", ax=ax), 3, (3.3, 4.6))


def draw_scatters(tables, described):
    shown = {
        f"{classifier}, {kind}": (
            described.loc[table.index, kind].rename(f"% {kind}"),
            stats.ranks(table)["rbu"].rename("G-mean rank"),
        )
        for (classifier, metric), table in tables.items()
        for kind in TYPES * (metric == "G-mean")
    }
    return panels(shown, lambda pair, ax: plots.rank_scatter(*pair, ax=ax), 4, (2.7, 2.5))


def sweep_table(scores):
    """Means over the sets, by the parameter that was held and its value."""
    by_set = scores.groupby(["method", "classifier", "dataset"], sort=False)[[*METRICS.values()]]
    table = by_set.mean().groupby(["method", "classifier"], sort=False).mean().reset_index()
    table[["parameter", "value"]] = table.pop("method").str.split("=", expand=True)
    table = table.assign(
        value=table["value"].astype(float), classifier=table["classifier"].str.upper()
    )
    return (
        table.set_index(["parameter", "classifier", "value"])
        .set_axis([*METRICS], axis=1)
        .sort_index()
    )


def draw_sweep(table, parameter):
    shown = {
        classifier: rows.droplevel("classifier").rename_axis(parameter)
        for classifier, rows in table.loc[parameter].groupby("classifier")
    }
    return panels(shown, lambda rows, ax: plots.sweep(rows, log=parameter == "gamma", ax=ax))


def draw_timing(table):
    def draw(seconds, ax):
        plots.sweep(seconds, log=True, ax=ax).set(yscale="log", ylabel="Seconds")

    slopes = np.polyfit(np.log(table.index[-3:]), np.log(table[["RBU", "RBO"]][-3:]), 1)[0]
    title = "Time grows as rows to the power {:.1f} (RBU) and {:.1f} (RBO)".format(*slopes)
    return panels({title: table[["RBU", "RBO"]]}, draw, 1, (5.5, 3.6))
