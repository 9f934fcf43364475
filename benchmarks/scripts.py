"""What a pandas user would write in place of each command: `python scripts.py TASK FILE OUT`."""

import sys

import pandas as pd


def resample(kind, X, y, output):
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().set_output(transform="pandas")
    rows, labels = kind(random_state=0).fit_resample(scaler.fit_transform(X), y)
    rows[:] = scaler.inverse_transform(rows).round(4)
    rows.assign(label=labels).to_csv(output, index=False)


def smote(*given):
    from imblearn.over_sampling import SMOTE

    resample(SMOTE, *given)


def herding(*given):
    from imblearn.under_sampling import ClusterCentroids

    resample(ClusterCentroids, *given)


def diagnose(X, y, output):
    from sklearn.metrics import roc_auc_score
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import scale

    is_rare, scaled = (y == "fraud").to_numpy(), scale(X)
    search = NearestNeighbors(n_neighbors=6, algorithm="brute").fit(scaled)
    allies = is_rare[search.kneighbors(scaled[is_rare])[1][:, 1:]].sum(axis=1)
    conflicts = X.assign(y=y).drop_duplicates().duplicated(list(X)).sum()
    print(allies, conflicts, [roc_auc_score(is_rare, X[name]) for name in X])


def _classifiers():
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=1000), HistGradientBoostingClassifier(l2_regularization=1)


def _scores(X, y, metrics, *steps):
    """On the folds that rareclass uses. Workers would only slow a small table."""
    from imblearn.pipeline import make_pipeline
    from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
    from sklearn.preprocessing import StandardScaler

    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=1 + int(y.sum() < 200), random_state=0)
    model, n_jobs = make_pipeline(StandardScaler(), *steps), -1 if len(y) > 5000 else 1
    return pd.DataFrame(cross_validate(model, X, y, scoring=metrics, cv=cv, n_jobs=n_jobs)).mean()


METRICS = ["average_precision", "roc_auc", "precision", "recall", "neg_brier_score"]


def compare(X, y, output):
    from imblearn.over_sampling import SMOTE
    from imblearn.under_sampling import RandomUnderSampler
    from sklearn.base import clone
    from sklearn.model_selection import TunedThresholdClassifierCV

    from rareclass import HerdingUndersampler, RadialUndersampler

    for model in _classifiers():
        weighted = clone(model).set_params(class_weight="balanced")
        samplers = HerdingUndersampler(), RadialUndersampler(), RandomUnderSampler(), SMOTE()
        baselines = [model], [weighted], [TunedThresholdClassifierCV(model, cv=3)]
        for steps in (*baselines, *([sampler, model] for sampler in samplers)):
            print(_scores(X, y == "fraud", METRICS, *steps))


def classify(X, y, output):
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import TunedThresholdClassifierCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    models = [
        TunedThresholdClassifierCV(CalibratedClassifierCV(each, cv=3), cv=3)
        for each in _classifiers()
    ]
    best = max(models, key=lambda m: _scores(X, y == "fraud", METRICS, m)["test_average_precision"])
    model = make_pipeline(StandardScaler(), best).fit(X, y == "fraud")
    scored = X.assign(predicted=model.predict(X), probability=model.predict_proba(X)[:, 1].round(6))
    scored.to_csv(output, index=False)


if __name__ == "__main__":
    task, path, output = sys.argv[1:]
    frame = pd.read_csv(path)
    globals()[task](frame.drop(columns="label"), frame["label"], output)
