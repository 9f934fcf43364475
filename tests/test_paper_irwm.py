"""The random-walk paper's script, on tiny made-up files with the quirks of UCI's."""

import importlib
import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import geometric_mean_score
from matplotlib.image import imread

import rareclass

PAPERS = Path(__file__).parents[1] / "papers"
MAIL = """-------
From someone@example.org Mon Feb 22 20:53:02 1988
Received: by example.org (5.54/1.14)
Subject: (control of) def-instance records

"""


@pytest.fixture(scope="module")
def irwm():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PAPERS)
        return importlib.import_module("irwm")


def university(number, is_positive):
    record = f"""(def-instance College-{number}
  (state s{number % 3})
  (location urban)
  (control private)
  (no-of-students thous:{["5-", "5-10", "20+"][number % 3]})
  (male:female ratio:{number}:100)
  (student:faculty ratio:9:1)
  (sat verbal {(300 if is_positive else 600) + number})
{"%  (sat math 999)%" if number == 1 else f"  (sat math {500 * bool(number)})"}
  (expenses thous$:4-7)
  (percent-financial-aid 50)
  (no-applicants thous:17+)
  (percent-admittance 80)
  (percent-enrolled 60)
  (academics scale:1-5 {2 if is_positive else 4})
  (social scale:1-5 3)
  (quality-of-life scale:1-5 2))
"""
    return record.upper() + MAIL if number % 2 else record


@pytest.fixture(scope="module")
def data(irwm, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("uci"), np.random.default_rng(0)
    positive = np.arange(160) % 4 == 0

    names = importlib.import_module("irwm_data")._CTG_FEATURES
    sheet = pd.DataFrame(rng.normal(size=(160, 21)) + 3 * positive[:, None], columns=names)
    sheet = sheet.assign(NSP=np.where(positive, 3, 1), CLASS=positive).reindex(range(-1, 162))
    sheet.loc[161, "FM"] = 564
    sheet.to_excel(folder / "CTG.xlsx", sheet_name="Raw Data", index=False)
    (folder / "CTG.xlsx").rename(folder / "CTG.xls")  # the content decides the format

    people = [
        f"{20 + 40 * rich + rng.integers(9)}, {'?' if at % 7 else 'Private'}, {at}, 9th, 5, "
        f"Divorced, Sales, Wife, White, Female, 0, 0, 40, Peru, {'>50K' if rich else '<=50K'}"
        for at, rich in enumerate(positive)
    ]
    (folder / "adult.data").write_text("\n".join(people[:100]) + "\n\n")
    (folder / "adult.test").write_text("|1x3 Cross validator\n" + ".\n".join(people[100:]) + ".\n")

    records = "".join(university(*each) for each in enumerate(positive[:40]))
    (folder / "university.data").write_text(records + "(dfx def-instance (l)\n  (stop))\n")

    images = [
        f"{'   ?' if at % 5 == 0 else f'{at:4}'}, 125,{at % 2},{int(ad)},{'ad' if ad else 'nonad'}."
        for at, ad in enumerate(positive)
    ]
    with ZipFile(folder / "ad-dataset.zip", "w") as archive:
        archive.writestr("ad.data", "\n".join(images))
    return folder


def test_the_script_writes_its_tables_and_pictures(irwm, data, tmp_path):
    irwm.main(["--data", str(data), "--output", str(tmp_path / "new"), "--draws", "2"])
    counts = pd.read_csv(tmp_path / "new" / "counts.csv")
    assert counts[["variant", "rows", "positives", "paper_positives"]].to_numpy().tolist() == [
        ["relabel", 160, 29, 29],
        ["drop", 149, 29, 29],
        ["relabel", 160, 40, 235],
        ["drop", 160, 40, 235],
        ["all", 40, 10, 32],
        ["distinct", 40, 10, 32],
        ["all", 160, 40, 487],
        ["distinct", 131, 33, 487],
    ]
    auc = pd.read_csv(tmp_path / "new" / "auc.csv", index_col=[0, 1, 2]).sort_index()
    assert auc["mean"].min() > 0.75
    assert auc.loc[("University", "all", "SVM"), ["paper", "draws"]].tolist() == [0.4698, 2]
    assert len(pd.read_csv(tmp_path / "new" / "beta.csv")) == 8 * 10
    for name in ("roc", "beta", "walk-graphs"):
        assert imread(tmp_path / "new" / f"{name}.png")[..., :3].std() > 0.05


def test_a_failure_while_saving_leaves_the_earlier_results(irwm, tmp_path):
    (tmp_path / "auc.csv").write_text("earlier")
    with pytest.raises(AttributeError):
        irwm.save(tmp_path, {"auc": pd.DataFrame([1])}, {"roc": None})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"auc.csv": "earlier"}


@pytest.mark.filterwarnings("error")
def test_university_records_become_numbers_and_categories(irwm, data):
    X, _ = irwm.load_sets(data)["University"]
    assert set(X["state"]) == {"s0", "s1", "s2"}
    assert set(X["control"]) == {"private"}
    assert X["no-of-students"][:3].tolist() == [0, 5, 20]
    assert X["male:female"][25] == 0.2
    np.testing.assert_equal(X["sat math"][:3].tolist(), [np.nan, np.nan, 500])
    assert "academics" not in X


def test_one_fit_gives_the_scores_of_every_beta(irwm):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 5 == 0
    X = rng.normal(size=(400, 3)) + y[:, None]
    model = rareclass.RandomWalkClassifier().fit(X[:200], y[:200])
    scores = irwm.beta_scores(y[200:], model.decision_function(X[200:]))
    for beta, row in scores.iterrows():
        called = model.set_params(beta=beta).predict(X[200:])
        expected = (called == y[200:]).mean(), called[y[200:]].mean()
        assert row.tolist() == pytest.approx([*expected, geometric_mean_score(y[200:], called)])


@pytest.mark.parametrize(
    "file", ["CTG.xls", "adult.data", "adult.test", "university.data", "ad-dataset.zip"]
)
@pytest.mark.parametrize("content", [None, "<html>Not found</html>"], ids=["missing", "wrong"])
def test_a_missing_or_wrong_file_is_named(irwm, data, tmp_path, capsys, file, content):
    folder = shutil.copytree(data, tmp_path / "uci")
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(SystemExit, match="1"):
        irwm.main(["--data", str(folder), "--output", str(tmp_path / "new")])
    assert file in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
