"""What a saved model holds, and the checks that it passes when it is loaded."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from rareclass._core.arrays import Floats
from rareclass._core.checks import require
from rareclass._core.errors import ModelFileError
from rareclass.evaluation.thresholds import Goal
from rareclass.model.archive import read_archive, write_archive
from rareclass.model.blend import Scorer
from rareclass.model.plain import Attachments, from_plain, to_plain
from rareclass.schema import CODED, Column, Role, Schema, TypedTable
from rareclass.schema.cells import Conventions
from rareclass.tables.atomic import PathLike
from rareclass.tables.limits import check_width

# Older files lack these facts about a column.
_COLUMN_DEFAULTS = {"n_rows": 0, "zeros": 0.0, "quantiles": [], "magnitudes": [], "novelty": 0.0}


@dataclass(frozen=True, eq=False)
class Decisions:
    classes: list[str | int | float]
    prior: Floats
    positive: int
    threshold: float | None
    goal: Goal

    def __post_init__(self) -> None:
        n_classes = len(self.classes)
        require(self.prior.shape == (n_classes,) and (self.prior > 0).all(), "the class rates")
        require(0 <= self.positive < n_classes == len(set(self.classes)), "the classes")
        require((self.threshold is None) == (n_classes > 2), "the classes and the threshold")


@dataclass(frozen=True)
class SavedModel:
    schema: Schema
    scorer: Scorer
    decisions: Decisions
    metadata: dict[str, Any]
    importances: list[float] = field(default_factory=list)  # of the schema's columns


def write_models(path: PathLike, models: list[SavedModel]) -> None:
    """The first model is the document itself. Any others are for other kinds of new rows."""
    attachments: Attachments = {}
    first, *others = (_as_document(each, attachments) for each in models)
    write_archive(path, first | {"others": others}, attachments)


def _as_document(model: SavedModel, attachments: Attachments) -> dict[str, Any]:
    try:
        if not isinstance(model.metadata, dict):
            raise TypeError(f"it is a {type(model.metadata).__name__}")
        json.dumps(model.metadata)
    except (TypeError, ValueError) as error:
        raise ValueError(f"metadata must be a dict that JSON can hold, but {error}.") from None
    return {
        "metadata": model.metadata,
        "decisions": to_plain(model.decisions, Decisions, attachments),
        "schema": model.schema.to_dict(),
        "scorer": to_plain(model.scorer, Scorer, attachments),
        "importances": model.importances,
    }


def read_models(path: PathLike) -> list[SavedModel]:
    with explaining_damage(path):
        document, attachments = read_archive(path)
        models = [
            SavedModel(
                read_schema(each["schema"]),
                from_plain(each["scorer"], Scorer, attachments),
                from_plain(each["decisions"], Decisions, attachments),
                from_plain(each["metadata"], dict, attachments),
                from_plain(each.get("importances", []), list[float], attachments),
            )
            for each in [document, *document.get("others", [])]
        ]
        for model in models:
            _try_out(model)
            require(model.decisions.classes == models[0].decisions.classes, "the classes")
    return models


@contextmanager
def explaining_damage(path: PathLike) -> Iterator[None]:
    try:
        yield
    except ModelFileError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise ModelFileError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # damage can break the zip, the JSON or any part of the model
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ModelFileError(
            f"{path} is damaged ({reason[:200]}). Copy it again, or train the model again."
        ) from error


def read_schema(data: dict[str, Any]) -> Schema:
    names = from_plain(data["names"], int | list, {})
    width = names if isinstance(names, int) else len(from_plain(names, list[str | int], {}))
    check_width(width)
    from_plain(data["conventions"], Conventions, {})
    for column in data["columns"]:
        from_plain(_COLUMN_DEFAULTS | column, Column, {})
        require(0 <= from_plain(column["position"], int, {}) < width, "the positions of columns")
    return Schema.from_dict(data)


def _try_out(model: SavedModel) -> None:
    """Check the parts against each other, and then score a row."""
    schema, scorer, n_classes = model.schema, model.scorer, len(model.decisions.classes)
    require(len(scorer.blends) == (n_classes if n_classes > 2 else 1), "the classes and blends")
    for blend in scorer.blends:
        blend.check()
    row = TypedTable(
        schema,
        np.zeros((1, len(schema.measured))),
        {at: np.zeros(1, np.int64) for at in schema.having(*CODED)},
        {at: pa.array(["text"]) for at in schema.having(Role.TEXT)},
    )
    with np.errstate(all="ignore"):
        log_odds = scorer.log_odds(row)
    require(log_odds.shape == (len(scorer.blends), 1) and np.isfinite(log_odds).all(), "the scores")
