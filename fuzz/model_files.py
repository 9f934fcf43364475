"""Fuzz saved models: a damaged one is refused, or else gives valid probabilities."""

import io
import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run

from rareclass import ModelFileError, load

MODEL = Path(__file__).parents[1] / "tests" / "model" / "format-1.model"
with zipfile.ZipFile(MODEL) as archive:
    ENTRIES = {name: archive.read(name) for name in archive.namelist()}
ROWS = pd.DataFrame(load(MODEL).metadata_["rows"])
EXPECTED = load(MODEL).predict_proba(ROWS)
NUMBERS = [0, 1, -1, 2, 7, 255, 256, 65535, 2**31, -(2**63), 10**30, 0.5, 1e308, np.nan, np.inf]
VALUES = [*NUMBERS, None, True, "", "x", "Forest", "category", "code", [], {}, [[]], *ENTRIES]
PIECES = [*" \n=-0129e.", "nan", "inf", "99999999999", "\nnum_leaves=3", "\nleft_child=0"]


def survives(case, changes):
    with zipfile.ZipFile(case.output, "w") as archive:
        for name, content in (ENTRIES | changes).items():
            archive.writestr(name, content)
    with suppress(ModelFileError):
        model = load(case.output)
        try:
            probabilities = model.predict_proba(ROWS)
        except ValueError:
            assert "model.json" in changes, "only another schema can refuse these rows"
            return
        assert probabilities.shape == (len(ROWS), len(model.classes_)), "shape"
        assert np.allclose(probabilities.sum(axis=1), 1), "probabilities"
        model.decide(probabilities)


def entry(case, suffix):
    return case.random.choice([name for name in ENTRIES if name.endswith(suffix)])


def damaged_zip(case):
    content = bytearray(MODEL.read_bytes())
    for _ in range(case.random.randint(1, 3)):  # the directory is at the end
        at = case.random.randrange(case.random.choice([0, len(content) - 2000]), len(content))
        content[at : at + case.random.choice([1, 1, 1, 50])] = case.random.randbytes(1)
    case.output.write_bytes(content)
    with suppress(ModelFileError):
        assert np.array_equal(load(case.output).predict_proba(ROWS), EXPECTED), "unnoticed"


def damaged_document(case):
    document = parent = json.loads(ENTRIES["model.json"])
    case.content = path = [case.random.choice([*document, "scorer", "scorer", "schema"])]
    while (
        isinstance(child := parent[path[-1]], dict | list) and child and case.random.random() < 0.9
    ):
        parent = child
        path.append(
            case.random.choice(list(child) if isinstance(child, dict) else range(len(child)))
        )
    if case.random.random() < 0.2:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value = case.random.choice(case.random.choice([NUMBERS, VALUES]))
        path.append(value)
    survives(case, {"model.json": json.dumps(document)})


def damaged_array(case):
    case.content = name = entry(case, ".npy")
    array = np.load(io.BytesIO(ENTRIES[name]))
    if array.size and case.random.random() < 0.7:
        array = array.astype(np.int64 if array.dtype == np.uint16 else array.dtype)
        with np.errstate(all="ignore"):
            value = np.float64(case.random.choice(NUMBERS)).astype(array.dtype)
        array.flat[case.random.randrange(array.size)] = value
    else:
        shapes = [array[:-1], array[..., :-1], array[None], array[:0], array.T, array.sum()]
        array = case.random.choice([*shapes, np.append(array, array, 0), array.astype(complex)])
    np.save(stream := io.BytesIO(), array)
    survives(case, {name: stream.getvalue()})


def damaged_header(case):
    case.content = name = entry(case, ".npy")
    header = case.damaged(ENTRIES[name][:80].decode("latin-1"), PIECES)
    survives(case, {name: header.encode("latin-1") + ENTRIES[name][80:]})


def damaged_trees(case):
    case.content = name = entry(case, ".txt")
    text = ENTRIES[name].decode()
    number = case.random.choice(list(re.finditer(r"-?\d[\d.e-]*", text)))
    changed = f"{text[: number.start()]}{case.random.choice(NUMBERS)}{text[number.end() :]}"
    survives(case, {name: case.random.choice([changed, case.damaged(text, PIECES)])})


if __name__ == "__main__":
    run(
        damaged_zip,
        damaged_document,
        damaged_document,
        damaged_array,
        damaged_header,
        damaged_trees,
    )
