import numpy as np
import openpyxl
import pandas as pd
import pytest
from plain import blobs
from sklearn.metrics import roc_auc_score

from rareclass.cli import main


def cases(counts, seed):
    X, y = blobs(counts, width=2, seed=seed)
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "ref": [f"R{seed}-{row}" for row in range(len(y))],
            "size": X[:, 0].round(3),
            "speed": X[:, 1].round(3),
            "region": np.where(rng.random(len(y)) < 0.2 + 0.6 * y, "North", "South"),
            "week": np.arange(len(y)) // 20,
            "outcome": np.array(["ok", "fraud", "abuse"])[y],
        }
    )


TRAIN, NEW = cases((1425, 75), 0), cases((1900, 100), 1)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRAIN.to_csv("train.csv", index=False)
    NEW.drop(columns="outcome").to_csv("new.csv", index=False)


@pytest.fixture
def classify(capsys):
    def run(options="--classifier logistic", train="train.csv", new="new.csv", output="out.csv"):
        fixed = [train, "--target", "outcome", "--predict", new, "-o", output]
        main(["classify", *fixed, *options.split()])
        return " ".join(capsys.readouterr().out.split())

    return run


@pytest.mark.parametrize(
    "options",
    [
        "--classifier logistic",
        "--classifier svm --method rus",
        "--classifier nb --method smote",
        "--classifier irwm",
        "--classifier logistic --method weights --time week",
        "--classifier logistic --method rbu --group week",
    ],
)
def test_new_rows_get_a_class_and_a_calibrated_probability(classify, options):
    printed = classify(options)
    out = pd.read_csv("out.csv")
    pd.testing.assert_frame_equal(out.iloc[:, :-2], NEW.drop(columns="outcome"))
    assert out.columns[-2:].tolist() == ["predicted", "probability"]
    assert out["probability"].mean() == pytest.approx(0.05, rel=0.25)
    auc = roc_auc_score(NEW["outcome"] == "fraud", out["probability"])
    promised = float(printed.split("(0.5 by chance) ")[1].split()[0])
    assert promised == pytest.approx(auc, abs=0.08)  # 75 rare rows allow no closer a figure
    assert (out["predicted"] == "fraud")[NEW["outcome"] == "fraud"].mean() > 0.6
    assert "'ref' (identifier)" in printed


def test_columns_match_by_name_and_unused_ones_may_be_absent(classify):
    classify("--classifier logistic --ignore week")
    expected = pd.read_csv("out.csv")["probability"][:3]
    other = NEW[:3][["region", "speed", "size"]].rename(columns=str.upper).assign(note="=A1")
    other["REGION"] = other["REGION"].str.lower()
    other.loc[3] = ["Atlantis", np.nan, 0.5, "unseen"]
    with pd.ExcelWriter("book.xlsx") as book:
        TRAIN.to_excel(book, sheet_name="Past", index=False)
        other.assign(note="text").to_excel(book, sheet_name="New", index=False)
    options = "--classifier logistic --ignore week --sheet Past --predict-sheet New"
    classify(options, "book.xlsx", "book.xlsx", "out.xlsx")
    rows = list(openpyxl.load_workbook("out.xlsx")["New"].values)
    assert [row[-1] for row in rows[1:4]] == expected.tolist()
    assert 0 < rows[4][-1] < 1


def test_constant_group_and_time_columns_may_be_absent_too(classify):
    train = TRAIN.assign(unit="kg", year=2024, batch=np.arange(1500) // 5)
    train.to_csv("train.csv", index=False)
    NEW[["size", "speed", "region"]].to_csv("new.csv", index=False)
    classify("--classifier logistic --group batch --time week --categorical batch")
    assert roc_auc_score(NEW["outcome"] == "fraud", pd.read_csv("out.csv")["probability"]) > 0.85


def test_a_dearer_miss_flags_more_rows(classify):
    flagged = []
    for cost in (1, 50):
        classify(f"--classifier logistic --miss-cost {cost}")
        flagged.append((pd.read_csv("out.csv")["predicted"] == "fraud").sum())
    assert 3 * flagged[0] < flagged[1]


def test_the_blend_is_the_default(classify):
    train = cases((270, 30), 2)
    is_outside = train["size"].abs() > 1.4  # no straight line separates these
    train.assign(outcome=np.where(is_outside, "fraud", "ok")).to_csv("train.csv", index=False)
    assert "Fitted the blend with no resampling" in classify("")


def test_several_classes_give_the_probability_of_the_rarest(classify):
    cases((500, 100, 30), 3).to_csv("train.csv", index=False)
    assert "are 'abuse'" in classify()
    out = pd.read_csv("out.csv")
    assert out.groupby("predicted")["probability"].mean().idxmax() == "abuse"
    assert out["predicted"].nunique() == 3


def test_noise_is_called_noise(classify):
    TRAIN.assign(outcome=np.roll(TRAIN["outcome"], 7)).to_csv("train.csv", index=False)
    assert "not clearly better than chance" in classify()


@pytest.mark.parametrize(
    ("new", "given", "problem"),
    [
        (NEW.drop(columns="speed"), {}, "no column 'speed'"),
        (NEW.assign(predicted="x"), {}, "predicted"),
        (NEW.assign(size=NEW["size"].mask(NEW.index == 4, np.inf)), {}, "line 6, column 'size'"),
        (NEW, {"output": "train.csv"}, "is the input file"),
        (NEW, {"output": "new.csv"}, "is the input file"),
        (NEW, {"options": "--classifier knn --method weights"}, "knn has no class weights"),
        (NEW, {"options": "--positive theft"}, "positive names 'theft'"),
        (NEW, {"options": "--classifier forrest"}, "Did you mean 'forest'"),
    ],
)
def test_mistakes_end_with_a_message_and_change_nothing(classify, tmp_path, new, given, problem):
    new.to_csv("new.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit, match=problem):
        classify(**given)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["many.csv", "many.parquet"])
def test_many_new_rows_are_scored_without_being_held(classify, monkeypatch, name):
    getattr(NEW, f"to_{name.split('.')[1]}")(name, index=False)
    assert "Wrote 2,000 rows" in classify(new=name)
    getattr(NEW.drop(columns="size"), f"to_{name.split('.')[1]}")(name, index=False)
    with pytest.raises(SystemExit, match="no column 'size'"):
        classify(new=name)
