"""The four UCI sets of the random-walk paper, read from the files as UCI ships them."""

import re
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

_CTG_FEATURES = [
    *("LB", "AC", "FM", "UC", "DL", "DS", "DP", "ASTV", "MSTV", "ALTV", "MLTV", "Width", "Min"),
    *("Max", "Nmax", "Nzeros", "Mode", "Mean", "Median", "Variance", "Tendency"),
]
_CENSUS_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", "income"),
]
_UNIVERSITY_CATEGORIES = ["state", "location", "control"]
_UNIVERSITY_BANDS = ["no-of-students", "expenses", "no-applicants"]
_UNIVERSITY_RATIOS = ["male:female", "student:faculty"]
_UNIVERSITY_NUMBERS = [
    *("sat verbal", "sat math", "percent-financial-aid", "percent-admittance", "percent-enrolled"),
    *("social", "quality-of-life"),
]
_TEXT = {"header": None, "skipinitialspace": True, "na_values": "?"}


def _cardiotocography(path):
    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    header, *rows = book.get_sheet_by_name("Raw Data", load_merged_cells=False).to_python()
    sheet = pd.DataFrame(rows, columns=header).query("NSP != ''")  # blank and summary rows
    return sheet[_CTG_FEATURES].astype(float), sheet["NSP"] == 3


def _census_income(*paths):
    layout = {"names": _CENSUS_COLUMNS, "dtype": {"age": float}, "comment": "|", **_TEXT}
    parts = [pd.read_csv(path, **layout) for path in paths]
    table = pd.concat(parts, ignore_index=True)
    return table.drop(columns="income"), table["income"].str.startswith(">50K")


def _university(path):
    """Lisp records, with an attribute a line. Mail headers, comments and code lie between."""
    text = path.read_text("latin-1").lower()
    records = pd.Series(re.split(r"(?m)^\s*\(def-instance\s", text)[1:], dtype=str)

    def attribute(name):
        """The last word, as in "(social scale:1-5 2)"."""
        return records.str.extract(rf"(?m)^\s*\({name}\s[^()]*?([^\s()]+)\s*\)", expand=False)

    table = pd.DataFrame({name: attribute(name) for name in _UNIVERSITY_CATEGORIES})
    for name in _UNIVERSITY_BANDS:  # their lower ends: "5-" is under 5, and "20+" is over 20
        table[name] = attribute(name).str.replace(r"\d+-$", "0", regex=True)
        table[name] = table[name].str.extract(r"(\d+)", expand=False).astype(float)
    for name in _UNIVERSITY_RATIOS:  # as the first part's share, since the second may be 0
        parts = attribute(name).str.extract(r"(\d+):(\d+)").astype(float)
        table[name] = parts[0] / parts.sum(axis=1)
    for name in _UNIVERSITY_NUMBERS:
        table[name] = pd.to_numeric(attribute(name), errors="coerce")
    table = table.replace({"sat verbal": 0, "sat math": 0}, np.nan)
    return table, attribute("academics") == "2"


def _advertisements(path):
    with ZipFile(path) as archive, archive.open("ad.data") as stream:
        table = pd.read_csv(stream, **_TEXT)
    return table.iloc[:, :-1], table.iloc[:, -1] == "ad."


_SOURCES = {
    "Cardiotocography": (_cardiotocography, ["CTG.xls"]),
    "Census Income": (_census_income, ["adult.data", "adult.test"]),
    "University": (_university, ["university.data"]),
    "Advertisements": (_advertisements, ["ad-dataset.zip"]),
}


def load_sets(folder: Path) -> dict[str, tuple[pd.DataFrame, np.ndarray]]:
    """By name, each set's features and which of its rows are of the class of interest."""
    missing = [
        f"{file} ({name})"
        for name, (_, files) in _SOURCES.items()
        for file in files
        if not (folder / file).is_file()
    ]
    if missing:
        raise ValueError(f"{folder} lacks these UCI files: {', '.join(missing)}.")
    sets = {}
    for name, (read, files) in _SOURCES.items():
        problem = f"Cannot read {' and '.join(files)} as UCI's {name} set"
        try:
            X, y = read(*(folder / file for file in files))
        except (ValueError, KeyError, AttributeError, OSError, BadZipFile, CalamineError) as error:
            raise ValueError(f"{problem}: {error}") from error
        if not 2 <= y.sum() < len(y) / 2:
            raise ValueError(f"{problem}: {y.sum()} of its {len(y)} rows are positive.")
        # As floats, no column can be taken for an identifier.
        X = X.astype(dict.fromkeys(X.select_dtypes("integer"), float)).rename(columns=str)
        sets[name] = X.copy(), y.to_numpy(dtype=bool)
    return sets
