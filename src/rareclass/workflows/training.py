"""Learn from a labelled file: the work behind `rareclass train`, and half of `classify`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from rareclass._core.labels import Labels, read_labels
from rareclass._core.threads import within_n_jobs
from rareclass.diagnosis.leaks import leak_warnings
from rareclass.evaluation.folds import Design
from rareclass.model.classifier import RareClassifier
from rareclass.model.trained import train
from rareclass.samplers.large.sampling import TrainingRows
from rareclass.schema import TypedTable, apply_schema, type_file
from rareclass.schema.describing import described_by
from rareclass.tables import Scan, Table
from rareclass.tables.atomic import PathLike, check_outputs
from rareclass.tables.memory import is_large
from rareclass.validation.training import Trained
from rareclass.workflows.columns import Columns
from rareclass.workflows.labelled import Labelled, by_line
from rareclass.workflows.predicting import rounded
from rareclass.workflows.scanned import ScannedTable


@dataclass(frozen=True)
class Lesson:
    """A labelled file, typed and ready to learn from."""

    data: Labelled
    tables: list[TypedTable]  # the features, and then each ignored column that can be read
    labels: Labels
    positive: Any
    beside: dict[str, str]
    design: Design
    is_sample: bool = False

    @classmethod
    def of(
        cls, data: Labelled, positive: str | None, group: str | None, time: str | None
    ) -> Lesson:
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

    @classmethod
    def of_file(
        cls,
        file: Table | Scan,
        columns: Columns,
        positive: str | None,
        group: str | None,
        time: str | None,
        seed: int,
        n_jobs: int | None,
    ) -> Lesson:
        """Of a large scan, it is of a weighted sample that speaks for the whole table."""
        if isinstance(file, Table) or not is_large(file):
            table = file if isinstance(file, Table) else file.read()
            return cls.of(Labelled.by(table, columns), positive, group, time)
        for name in filter(None, (group, time)):  # A mistyped name should cost no wait.
            file.find(name)
        whole = ScannedTable(file, columns)
        rows = TrainingRows.of(whole, seed, n_jobs)
        both = Scan.of(file.take(np.append(rows.positions, rows.spread)))
        table, spread = map(both.take, np.split(np.arange(both.most_rows), [len(rows.positions)]))
        positive = positive or [*whole.counts][-1]  # the rarest in the whole table
        lesson = cls.of(whole.labelled(table, rows.positions), positive, group, time)
        features, *ignored = lesson.tables
        with by_line(spread):
            features = described_by(features, apply_schema(features.schema, spread))
        design = lesson.design.reweighted(rows.weights)
        return replace(lesson, tables=[features, *ignored], design=design, is_sample=True)

    def teach(self, model: Any, alike: bool) -> Trained:
        kinds = {"groups": "new", "time": "later"}
        named = [f"a {kinds[role]} {name!r}" for role, name in self.beside.items() if role in kinds]
        rows = f"rows with {' and '.join(named)}" if named else "rows like these" if alike else None
        pa.default_memory_pool().release_unused()  # what parsing took, which NumPy cannot reuse
        with self.data.explaining():
            trained = train(model, self.tables, self.labels, self.design, rows)
        return Trained(
            trained,
            self.data.counts,
            self.data.left_out(trained.left_out_, self.beside),
            leak_warnings(self.tables[0], self.labels, self.labels.positive(self.positive)),
            self.data.similar_labels,
            self.data.table.path.name,
            self.tables[0],
            self.labels.codes == self.labels.positive(self.positive),
            self.design,
        )


@within_n_jobs
def train_file(
    table: Table | Scan,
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
    report: PathLike | None = None,
    out_of_fold: PathLike | None = None,
    random_state: int = 0,
    **options: Any,
) -> Trained:
    """Fit a `RareClassifier` on a table from `rareclass.tables`, and save it.

    Parameters
    ----------
    table : Table or Scan
        A large scan is fitted on a weighted sample that stands for all of its rows.
    output : path
        For the model. It is written whole or not at all, and never over the input.
    target, positive, group, time, weight, alike, ignore, categorical, random_state
        As for `compare_files`.
    report : path, optional
        For an HTML page on the model.
    out_of_fold : path, optional
        For the table with each row's `probability` from a model that was fitted without it.
    **options
        For `RareClassifier`, such as `recall`, `miss_cost` or `n_jobs`.
    """
    scan = Scan.of(table)
    check_outputs({"model": output, "report": report, "out-of-fold rows": out_of_fold}, scan.inputs)
    if out_of_fold is not None:
        scan.check_output(out_of_fold)
        scan.check_new_names(["probability"])
    columns = Columns.of(scan, target, ignore, categorical, weight)
    lesson = Lesson.of_file(
        table, columns, positive, group, time, random_state, options.get("n_jobs")
    )
    done = lesson.teach(RareClassifier(random_state, positive=lesson.positive, **options), alike)
    if out_of_fold is not None:
        shares = done.model.fits_[0].model.oof_probabilities_
        added = {"probability": rounded(shares[:, lesson.labels.positive(lesson.positive)])}
        if lesson.is_sample and lesson.design.weights is not None:
            added["weight_in_sample"] = lesson.design.weights
        lesson.data.table.write_with(out_of_fold, added)
    if report is not None:
        done.to_html(report)
    done.model.save(output)
    return done
