"""Learn from a labelled file: the work behind `rareclass train`, and half of `classify`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rareclass._core.labels import Labels, read_labels
from rareclass.diagnosis.leaks import leak_warnings
from rareclass.evaluation.folds import Design
from rareclass.model.classifier import RareClassifier
from rareclass.model.trained import TrainedModel, train
from rareclass.schema import TypedTable, type_file
from rareclass.tables import Table
from rareclass.tables.atomic import PathLike, check_outputs
from rareclass.workflows.labelled import Labelled
from rareclass.workflows.predicting import rounded


@dataclass(frozen=True)
class Trained:
    """What `train_file` did."""

    model: TrainedModel
    counts: dict[str, int]  # training rows by class
    left_out: dict[Any, str]  # the reason, by column
    leaks: list[str]  # a sentence for each column that may give the label away
    similar_labels: list[tuple[str, str]]


@dataclass(frozen=True)
class Lesson:
    """A labelled file, typed and ready to learn from."""

    data: Labelled
    tables: list[TypedTable]  # the features, and then each ignored column that can be read
    labels: Labels
    positive: Any
    beside: dict[str, str]
    design: Design

    @classmethod
    def of(
        cls, data: Labelled, positive: str | None, group: str | None, time: str | None
    ) -> "Lesson":
        file, beside = data.table, data.beside(group, time)
        with data.explaining():
            unused = [name for name in data.features if name in beside.values()]
            tables = [type_file(file, data.features, unused, data.categorical)]
            for name in [name for name in data.ignored if name not in beside.values()]:
                with suppress(ValueError):  # it may have been ignored because it cannot be read
                    tables.append(type_file(file, [name], [], []))
            labels = read_labels(data.y, len(data.y))
            given = {role: file.frame([name])[name] for role, name in beside.items()}
            design = Design.read(len(file), *map(given.get, ("sample_weight", "groups", "time")))
            label = labels.classes[labels.positive(data.find_class(positive))]
        return cls(data, tables, labels, label, beside, design)

    def teach(self, model: Any, alike: bool) -> Trained:
        kinds = {"groups": "new", "time": "later"}
        named = [f"a {kinds[role]} {name!r}" for role, name in self.beside.items() if role in kinds]
        rows = f"rows with {' and '.join(named)}" if named else "rows like these" if alike else None
        with self.data.explaining():
            trained = train(model, self.tables, self.labels, self.design, rows)
        return Trained(
            trained,
            self.data.counts,
            self.data.left_out(trained.left_out_, self.beside),
            leak_warnings(self.tables[0], self.labels, self.labels.positive(self.positive)),
            self.data.similar_labels,
        )


def train_file(
    table: Table,
    output: PathLike,
    *,
    target: str | None = None,
    positive: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    alike: bool = False,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    out_of_fold: PathLike | None = None,
    random_state: int = 0,
    **options: Any,
) -> Trained:
    """Fit a `RareClassifier` on a table from `rareclass.tables.read_table`, and save it.

    Parameters
    ----------
    table : Table
    output : path
        For the model. It is written whole or not at all, and never over the input.
    target, positive, group, time, weight, alike, ignore, categorical, random_state
        As for `compare_files`.
    out_of_fold : path, optional
        For the table with each row's `probability` from a model that was fitted without it.
    **options
        For `RareClassifier`, such as `recall`, `miss_cost` or `n_jobs`.
    """
    check_outputs({"model": output, "out-of-fold rows": out_of_fold}, [table.path])
    if out_of_fold is not None:
        table.check_output(out_of_fold)
        table.check_new_names(["probability"])
    data = Labelled.of(table, target, ignore, categorical, weight)
    lesson = Lesson.of(data, positive, group, time)
    done = lesson.teach(RareClassifier(random_state, positive=lesson.positive, **options), alike)
    if out_of_fold is not None:
        shares = done.model.fits_[0].model.oof_probabilities_
        column = pd.Series(rounded(shares[:, lesson.labels.positive(lesson.positive)]))
        table.write_with(out_of_fold, {"probability": column})
    done.model.save(output)
    return done
