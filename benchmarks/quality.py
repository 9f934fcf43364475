"""Score herding and the two classifiers against their peers on the KEEL sets: 5x2, untuned."""

import argparse
import warnings

import numpy as np
import pandas as pd
from harness import print_header, print_row
from imblearn.ensemble import (
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
    RUSBoostClassifier,
)
from imblearn.metrics import geometric_mean_score
from imblearn.under_sampling import ClusterCentroids, RandomUnderSampler
from joblib import Parallel, delayed
from scipy.stats import wilcoxon
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import rareclass
from rareclass.datasets import FINAL, PRELIMINARY, load_keel

PAPER_CLASSIFIERS = ["CART", "KNN", "NB", "SVM"]


def folds(name):
    X, y = load_keel(name)
    splits = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=0).split(X, y)
    for seed, (train, test) in enumerate(splits):
        scaled = StandardScaler().fit(X[train]).transform(X)
        yield seed, (scaled[train], y[train]), (scaled[test], y[test])


def score_samplers(seed, train, test):
    samplers = [
        ("Herding", rareclass.HerdingUndersampler(random_state=seed)),
        # Three draws, so that the main yardstick is less noisy.
        *(("Random", RandomUnderSampler(random_state=seed + 10 * draw)) for draw in range(3)),
        ("ClusterCentroids", ClusterCentroids(random_state=seed)),
        ("RBU", rareclass.RadialUndersampler(random_state=seed)),
    ]
    classifiers = {
        "CART": DecisionTreeClassifier(random_state=seed + 1),
        "KNN": KNeighborsClassifier(),
        "NB": GaussianNB(),
        "SVM": SVC(),
        "Logistic": LogisticRegression(),
        "Forest": RandomForestClassifier(30, random_state=seed),
    }
    for method, sampler in samplers:
        resampled = sampler.fit_resample(*train)
        scores = {
            name: geometric_mean_score(test[1], model.fit(*resampled).predict(test[0]))
            for name, model in classifiers.items()
        }
        four = np.mean([scores[name] for name in PAPER_CLASSIFIERS])
        yield {"method": method, **scores, "First four": four}


def score_models(models, train, test):
    for method, model in models.items():
        try:
            model.fit(*train)
        except ValueError:  # boosting gives up if its first member is worse than chance
            yield {"method": method}
            continue
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(test[0])[:, 1]
        else:
            scores = model.decision_function(test[0])
        yield {
            "method": method,
            "ROC AUC": roc_auc_score(test[1], scores),
            "Average precision": average_precision_score(test[1], scores),
            "G-mean": geometric_mean_score(test[1], model.predict(test[0])),
        }


def score_ensembles(seed, train, test):
    models = {
        "Herding ensemble": rareclass.HerdingEnsembleClassifier(random_state=seed),
        "BalancedRandomForest": BalancedRandomForestClassifier(random_state=seed),
        "EasyEnsemble": EasyEnsembleClassifier(random_state=seed),
        "RUSBoost": RUSBoostClassifier(random_state=seed),
        "Random forest": RandomForestClassifier(random_state=seed),
    }
    return score_models(models, train, test)


def score_walk(seed, train, test):
    models = {
        "Random walk": rareclass.RandomWalkClassifier(),
        "The same, with no walk (`alpha=1`)": rareclass.RandomWalkClassifier(alpha=1),
        "Class-weighted SVC": SVC(class_weight="balanced"),
        "SVC": SVC(),
    }
    return score_models(models, train, test)


def score_set(scorer, name):
    with warnings.catch_warnings(action="ignore"):
        return [{"set": name, **row} for fold in folds(name) for row in scorer(*fold)]


def report(rows):
    """Means over sets. Beside each peer: the first method's lead, and Wilcoxon's p over sets."""
    rows = pd.DataFrame(rows)
    means = rows.groupby(["method", "set"], sort=False).mean()
    first, *peers = rows["method"].unique()
    print_header("Method", *means.columns)
    print_row(first, *(f"{value:.3f}" for value in means.loc[first].mean()))
    for peer in peers:
        cells = []
        for column, values in means.loc[peer].items():
            leads = (means.loc[first][column] - values).dropna()
            cells.append(
                f"{values.mean():.3f} ({leads.mean():+.3f}, p {wilcoxon(leads).pvalue:.1g})"
            )
        print_row(peer, *cells)
    for method, count in rows["method"][rows.isna().any(axis=1)].value_counts().items():
        print(f"\n{method} failed on {count} folds, which its means leave out.")


if __name__ == "__main__":
    scorers = {"samplers": score_samplers, "ensembles": score_ensembles, "walk": score_walk}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=scorers)
    parser.add_argument("--preliminary", action="store_true", help="the sets to tune defaults on")
    arguments = parser.parse_args()
    names = PRELIMINARY if arguments.preliminary else FINAL
    for part, scorer in scorers.items():
        if arguments.only in (None, part):
            results = Parallel(n_jobs=-1)(delayed(score_set)(scorer, name) for name in names)
            report([row for rows in results for row in rows])
