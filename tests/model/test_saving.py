import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import blobs

from rareclass import ModelFileError, RareClassifier, load
from rareclass.model import archive


def entries_of(path):
    with zipfile.ZipFile(path) as stored:
        return {name: stored.read(name) for name in stored.namelist()}


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "orders.model"
    model.save(path, {"target": "outcome"})
    return path


@pytest.fixture
def rewritten(saved, tmp_path):
    def rewrite(changes, compression=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(tmp_path / "changed", "w", compression) as stored:
            for name, content in (entries_of(saved) | changes).items():
                if content is not None:
                    stored.writestr(name, content)
        return tmp_path / "changed"

    return rewrite


def test_a_loaded_model_is_the_fitted_one(model, saved, new_orders, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)  # scoring does without it
    loaded, X = load(saved), new_orders[0][:2000]
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.metadata_ == {"target": "outcome"}
    assert not hasattr(loaded, "oof_probabilities_")
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("labels", [[False, True], [7, 3], [1.0, 0.0], ["a", "c", "b"]])
def test_labels_keep_their_type(labels, tmp_path):
    X, y = blobs((60, 20, 20)[: len(labels)])
    model = RareClassifier(0).fit(X, np.array(labels)[y])
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert repr(loaded.predict(X).tolist()) == repr(model.predict(X).tolist())


def test_labels_that_json_cannot_hold_are_refused(tmp_path):
    X, y = blobs((60, 20))
    model = RareClassifier(0).fit(X, y.astype("M8[ns]"))
    assert model.predict(X).dtype == "M8[ns]"
    with pytest.raises(ValueError, match="must be text or numbers"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize("column", ["amount", "shop", "online", "day", "note"])
def test_a_model_of_one_kind_of_column_loads(column, orders, tmp_path):
    X = orders[0][[column]][:400]
    model = RareClassifier(0).fit(X, orders[1][:400])
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_a_file_of_the_first_format_still_scores_the_same():
    model = load(Path(__file__).with_name("format-1.model"))
    risk = model.predict_proba(pd.DataFrame(model.metadata_["rows"]))[:, 0]
    np.testing.assert_allclose(risk, model.metadata_["risk"], rtol=1e-9)


def test_a_first_format_file_from_train_keeps_its_fit_for_new_people():
    model = load(Path(__file__).with_name("format-1-trained.model"))
    rows = pd.DataFrame(model.metadata_["rows"])  # four known patients' visits, and four new ones
    assert len(model.fits_) == 2
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], model.metadata_["risk"], rtol=1e-9)
    assert model.predict(rows).tolist() == model.metadata_["predicted"]


def test_scarce_words_and_levels_and_all_groups_stay_out(orders, tmp_path):
    X, y = orders[0][:600].copy(), orders[1][:600]
    X["patient"] = np.char.add("patient-", (np.arange(600) // 5).astype(str))
    X.loc[:1, "shop"], X.loc[2:4, "shop"] = "Twicetown", "Thricetown"
    X.loc[:1, "note"] += " zyzzyva zyzzyva"
    X.loc[2:4, "note"] += " quokka"
    RareClassifier(0).fit(X, y, groups="patient").save(tmp_path / "model")
    content = b"".join(entries_of(tmp_path / "model").values())
    assert all(word in content for word in (b"Thricetown", b"quokka"))
    assert not any(word in content for word in (b"Twicetown", b"zyzz", b"patient-"))


def test_a_failed_save_leaves_the_old_file(model, tmp_path):
    (path := tmp_path / "model").write_text("old")
    with pytest.raises(ValueError, match="metadata must be a dict that JSON can hold"):
        model.save(path, {"when": object()})
    assert path.read_text() == "old"


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps({"model": 1})])
def test_a_foreign_file_is_refused(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ModelFileError, match="is not a rareclass model"):
        load(tmp_path / "other")


@pytest.mark.parametrize("document", [None, "[]", '{"format": "other"}'])
def test_a_foreign_zip_is_refused(document, rewritten):
    with pytest.raises(ModelFileError, match="is not a rareclass model"):
        load(rewritten({"model.json": document}))


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ModelFileError, match=r"Cannot read .*No such file"):
        load(tmp_path / "absent")


def test_a_newer_file_is_refused(rewritten):
    document = json.dumps({"format": archive.FORMAT, "version": archive.VERSION + 1})
    with pytest.raises(ModelFileError, match="Upgrade rareclass"):
        load(rewritten({"model.json": document}))


def test_an_oversized_file_is_refused(rewritten, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 10**7)
    with pytest.raises(ModelFileError, match="too large"):
        load(rewritten({"padding": bytes(10**7)}))
    with pytest.raises(ModelFileError, match="unknown compression"):
        load(rewritten({}, zipfile.ZIP_BZIP2))


def test_a_pickled_array_is_refused(rewritten):
    np.save(stream := io.BytesIO(), np.array([{}]), allow_pickle=True)
    with pytest.raises(ModelFileError, match="an array has the type object"):
        load(rewritten({"arrays/0.npy": stream.getvalue()}))


def test_a_missing_or_cut_entry_is_refused(saved, rewritten):
    for name, content in list(entries_of(saved).items())[1:]:
        for changed in (None, content[: len(content) // 3]):
            with pytest.raises(ModelFileError, match="is damaged"):
                load(rewritten({name: changed}, zipfile.ZIP_STORED))


@given(place=st.floats(0, 1, exclude_max=True), is_cut=st.booleans())
def test_damage_is_refused_or_harmless(model, saved, new_orders, place, is_cut):
    content = bytearray(saved.read_bytes())
    content[at := int(place * len(content))] ^= 0x10
    (path := saved.with_name("damaged")).write_bytes(content[:at] if is_cut else content)
    try:
        loaded = load(path)
    except ModelFileError:
        return
    X = new_orders[0][:50]
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
