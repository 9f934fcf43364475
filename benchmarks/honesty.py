"""Do the figures that `train` prints come true? A simulation with known sources of rows.

For each table, the lead figure's 95% intervals are set against the model's result on many new rows.
"Width" is their mean width over the least that would have held the result 95% of the time.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_header, print_row
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.metrics import recall_score, roc_auc_score

import rareclass
from rareclass.tables import read_table

N_ROWS, N_NEW, WIDTH = 1500, 12_000, 5
START = pd.Timestamp("2022-01-03")


def labelled(rng, X, margins, offset=-3.3):
    frame = pd.DataFrame(X.round(3)).add_prefix("x")
    return frame.assign(y=(rng.random(len(X)) < expit(margins + offset)).astype(int))


def independent(rng, n_rows, is_new, strength=1.0):
    X = rng.normal(size=(n_rows, WIDTH))
    return labelled(rng, X, strength * (X[:, 0] + 0.6 * X[:, 1] + 0.4 * X[:, 2] * X[:, 3]))


def harmless_columns(rng, n_rows, is_new):
    days = START + pd.to_timedelta(rng.integers(700, size=n_rows) + 700 * is_new, "D")
    shops = [f"shop {each}" for each in rng.integers(40, size=n_rows)]
    return independent(rng, n_rows, is_new).assign(day=days, shop=shops)


def copies(rng, n_rows, is_new):
    rows = independent(rng, n_rows if is_new else n_rows // 2, is_new)
    return rows if is_new else rows.loc[rows.index.repeat(rng.integers(1, 4, len(rows)))]


def repeated_people(rng, n_rows, is_new):
    people = independent(rng, n_rows // 3, is_new)
    people["patient"] = [f"P{is_new:d}{each}" for each in range(len(people))]
    visits = people.loc[people.index.repeat(rng.integers(1, 6, len(people)))]
    noise = rng.normal(scale=0.1, size=(len(visits), WIDTH)).round(3)
    return visits.assign(**{f"x{at}": visits[f"x{at}"] + noise[:, at] for at in range(WIDTH)})


def drift(rng, n_rows, is_new):
    """The pattern turns slowly, and each week has a level of its own. New rows come next."""
    week = rng.integers(12 if is_new else 60, size=n_rows) + 60 * is_new
    X, angle = rng.normal(size=(n_rows, WIDTH)), week / 60 * np.pi / 2
    margins = X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle) + 0.6 * X[:, 2]
    rows = labelled(rng, X, margins + rng.normal(scale=0.8, size=72)[week])
    return rows.assign(day=START + pd.to_timedelta(7 * week, "D"))


def uneven_weights(rng, n_rows, is_new, strength=1.0):
    rows = independent(rng, n_rows, is_new, strength)
    return rows.assign(sample_weight=rng.lognormal(sigma=1.0, size=n_rows).round(3) + 0.001)


def few_rare_rows(rng, n_rows, is_new):
    rows = independent(rng, 3 * n_rows if not is_new else n_rows, is_new, strength=1.5)
    rare, common = rows[rows["y"] == 1], rows[rows["y"] == 0]
    return rows if is_new else pd.concat([rare[: rng.integers(5, 21)], common[:500]])


def noise(rng, n_rows, is_new):
    return independent(rng, n_rows, is_new, strength=0)


def weighted_noise(rng, n_rows, is_new):
    return uneven_weights(rng, n_rows, is_new, strength=0)


SOURCES = [independent, harmless_columns, copies, repeated_people, drift, uneven_weights]
SOURCES += [few_rare_rows, noise, weighted_noise]


def trial(source, seed):
    rng = np.random.default_rng([SOURCES.index(source), seed])
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        source(rng, N_ROWS, False).to_parquet(path := Path(folder, "rows.parquet"), index=False)
        model = rareclass.train_file(
            read_table(path), Path(folder, "model"), target="y", n_jobs=1
        ).model
    new, lead = source(rng, N_NEW, True), model.fits_[0].promise
    weights = new.get("sample_weight")
    found = {
        "roc_auc": roc_auc_score(new["y"], model.predict_proba(new)[:, 1], sample_weight=weights),
        "recall": recall_score(new["y"], model.predict(new) == "1", sample_weight=weights),
    }
    row = {"is_cautious": lead.novelty is not None, "beats_chance": lead.expected.beats_chance}
    for name, truth in found.items():
        value, low, high = lead.expected.estimates[name]
        row |= {f"{name} held": low <= truth <= high, f"{name} width": high - low}
        row[f"{name} error"] = value - truth
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--only", nargs="+", choices=[each.__name__ for each in SOURCES])
    given = parser.parse_args()
    titles = [
        f"{name}: {part}" for name in ("ROC AUC", "Recall") for part in ("held", "width", "bias")
    ]
    print_header("Rows", *titles, "Cautious lead", "Better than chance")
    for source in [each for each in SOURCES if each.__name__ in (given.only or [each.__name__])]:
        seeds = range(given.first_seed, given.first_seed + given.tables)
        trials = pd.DataFrame(Parallel(given.jobs)(delayed(trial)(source, seed) for seed in seeds))
        cells = []
        for name in ("roc_auc", "recall"):
            errors = trials[f"{name} error"]
            width = trials[f"{name} width"].mean() / (2 * errors.abs().quantile(0.95))
            cells += [
                f"{trials[f'{name} held'].mean():.1%}",
                f"{width:.2f}",
                f"{errors.mean():+.3f}",
            ]
        shares = (f"{trials[name].mean():.1%}" for name in ("is_cautious", "beats_chance"))
        print_row(source.__name__.replace("_", " ").capitalize(), *cells, *shares)


if __name__ == "__main__":
    main()
