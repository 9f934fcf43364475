"""Rerun the experiments of the random-walk paper (Wang, Qiao, Sun, Fan and Zeng)."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from irwm_data import load_sets
from irwm_pictures import walk_graphs
from rich.console import Console
from rich.progress import track
from saving import panels, save
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import rareclass
from rareclass import plots

# The paper's Tables 1 and 2.
PAPER = pd.DataFrame(
    [
        ("Cardiotocography", 2126, 29, 138.2, 0.8137, 0.7539),
        ("Census Income", 48842, 235, 206.8, 0.8243, 0.6037),
        ("University", 285, 32, 7.9, 0.7574, 0.4698),
        ("Advertisements", 3279, 487, 5.7, 0.7421, 0.7437),
    ],
    columns=["dataset", "rows", "positives", "ratio", "IRWM", "SVM"],
).set_index("dataset")
VARIANTS = {
    # The paper has only a few of these sets' positives, and does not say what became of the rest.
    "Cardiotocography": ("relabel", "drop"),
    "Census Income": ("relabel", "drop"),
    # These repeat many rows, so a random split tests on copies of training rows.
    "University": ("all", "distinct"),
    "Advertisements": ("all", "distinct"),
}
CASE = ["dataset", "variant"]
BETAS = np.arange(1, 11) / 10
FALSE_POSITIVE_RATES = np.linspace(0, 1, 401)


def svm(**settings):
    features = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(features, SVC(C=1, **settings))


def models():
    """The paper's two, then two controls that it lacks."""
    return {
        "IRWM": rareclass.RandomWalkClassifier(),
        "SVM": svm(),
        "IRWM, no walk": rareclass.RandomWalkClassifier(alpha=1),
        "SVM, class weights": svm(class_weight="balanced"),
    }


def draw_rows(name, variant, X, y, seed):
    """Keep "all" or the "distinct" rows, or else "relabel" or "drop" the surplus positives."""
    if variant in ("all", "distinct"):
        kept = ~X.duplicated().to_numpy() | (variant == "all")
        return X[kept], y[kept]
    positives = np.random.default_rng(seed).permutation(np.flatnonzero(y))
    drawn = np.isin(np.arange(len(y)), positives[: PAPER.loc[name, "positives"]])
    kept = drawn | ~y if variant == "drop" else np.ones(len(y), bool)
    return X[kept], drawn[kept]


def beta_scores(truth, log_odds):
    """A row is called positive when its odds at beta = 1 exceed beta, so one fit serves for all."""
    called = log_odds > np.log(BETAS)[:, None]
    recall, specificity = called[:, truth].mean(axis=1), (~called[:, ~truth]).mean(axis=1)
    scores = {
        "accuracy": (called == truth).mean(axis=1),
        "recall": recall,
        "g_mean": np.sqrt(recall * specificity),
    }
    return pd.DataFrame(scores, pd.Index(BETAS, name="beta"))


def run_draw(X, y, seed):
    """One stratified half split: each model's AUC, the paper's models' curves, and the sweep."""
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.5, stratify=y, random_state=seed
    )
    scores = {
        name: model.fit(X_train, y_train).decision_function(X_test)
        for name, model in models().items()
    }
    auc = {name: roc_auc_score(y_test, values) for name, values in scores.items()}
    roc = {
        name: np.interp(FALSE_POSITIVE_RATES, *roc_curve(y_test, scores[name])[:2])
        for name in ("IRWM", "SVM")
    }
    return {
        "counts": pd.DataFrame({"rows": [len(y)], "positives": y.sum()}),
        "auc": pd.DataFrame([auc]),
        "roc": pd.DataFrame(roc, pd.Index(FALSE_POSITIVE_RATES, name="false_positive_rate")),
        "beta": beta_scores(y_test, scores["IRWM"]),
    }


def run_study(sets, n_draws):
    """The tables of `run_draw`, each stacked by data set, variant and draw."""
    tasks = [
        (name, variant, seed)
        for name in sets
        for variant in VARIANTS[name]
        for seed in range(n_draws)
    ]
    results = [
        run_draw(*draw_rows(name, variant, *sets[name], seed), seed)
        for name, variant, seed in track(tasks, "Fitting", console=Console(stderr=True))
    ]
    return {
        part: pd.concat([result[part] for result in results], keys=tasks, names=[*CASE, "draw"])
        for part in results[0]
    }


def count_table(counts):
    table = counts.groupby(CASE, sort=False).first()
    table["ratio"] = (table["rows"] / table["positives"] - 1).round(1)
    return table.join(PAPER[list(table)].add_prefix("paper_"))


def auc_table(auc):
    """`irwm_ahead` counts the draws in which IRWM has the higher AUC."""
    draws = auc.rename_axis(columns="model").stack().to_frame("auc")
    draws["irwm_ahead"] = auc.lt(auc["IRWM"], axis=0).stack()
    table = draws.groupby([*CASE, "model"], sort=False).agg(
        mean=("auc", "mean"),
        sd=("auc", "std"),
        least=("auc", "min"),
        most=("auc", "max"),
        irwm_ahead=("irwm_ahead", "sum"),
        draws=("auc", "size"),
    )
    table["paper"] = [PAPER.loc[name].get(model) for name, _, model in table.index]
    return table


def mean_over_draws(table):
    return table.groupby([*CASE, table.index.names[-1]], sort=False).mean()


def by_case(table):
    return {
        f"{name} ({variant})": rows.droplevel(CASE)
        for (name, variant), rows in table.groupby(CASE, sort=False)
    }


def draw_roc(rates, ax):
    from_origin = {name: (np.r_[0, rates.index], np.r_[0, rates[name]]) for name in rates}
    plots.curves("roc", from_origin, ax=ax)


def draw_beta(scores, ax):
    plots.sweep(scores.rename(columns={"g_mean": "G-mean"}), ax=ax).set_ylim(0, 1.02)


def reproduce(data, output, n_draws):
    sets = load_sets(data)
    save(output)  # an unwritable folder shows before the long part
    results = run_study(sets, n_draws)
    tables = {
        "counts": count_table(results["counts"]),
        "auc": auc_table(results["auc"]),
        "beta": mean_over_draws(results["beta"]),
    }
    figures = {
        "roc": panels(by_case(mean_over_draws(results["roc"])), draw_roc),
        "beta": panels(by_case(tables["beta"]), draw_beta),
        "walk-graphs": walk_graphs(),
    }
    save(output, tables, figures)
    print(tables["counts"].to_string(), tables["auc"].round(3).to_string(), sep="\n\n")
    print(f"\nTables and pictures are in {output}.")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of UCI files")
    default = Path(__file__).resolve().parents[1] / "docs" / "results" / "irwm"
    parser.add_argument("--output", type=Path, default=default, help="default: docs/results/irwm")
    parser.add_argument("--draws", type=int, default=10, help="splits of each set (default: 10)")
    options = parser.parse_args(arguments)
    if options.draws < 1:
        parser.error("--draws must be at least 1.")
    try:
        reproduce(options.data, options.output, options.draws)
    except (ValueError, OSError) as error:
        parser.exit(1, f"Error: {error}\n")


if __name__ == "__main__":
    main()
