"""Learn from a labelled file: the work behind `rareclass train`, and half of `classify`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from rareclass._core.labels import Labels, read_labels
from rareclass.diagnosis.leaks import leak_warnings
from rareclass.evaluation.folds import Design
from rareclass.model.classifier import RareClassifier
from rareclass.model.trained import train
from rareclass.schema import TypedTable, apply_schema, type_file
from rareclass.schema.describing import described_by
from rareclass.tables import Scan, Table
from rareclass.tables.atomic import PathLike, check_outputs
from rareclass.validation.training import Trained
from rareclass.workflows.labelled import Labelled, by_line
from rareclass.workflows.predicting import rounded
from rareclass.workflows.scanned import Columns
from rareclass.workflows.selection import is_large
from rareclass.workflows.training_sample import TrainingSample, sample_for_training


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

    def standing_for(self, sample: TrainingSample) -> "Lesson":
        """This lesson is of the sample's rows. The result speaks for the whole table."""
        features, *ignored = self.tables
        with by_line(sample.spread):
            features = described_by(features, apply_schema(features.schema, sample.spread))
        weights = sample.weights * (1 if self.design.weights is None else self.design.weights)
        data = replace(self.data, counts=sample.labels.counts)
        design = replace(self.design, weights=weights)
        return replace(self, data=data, tables=[features, *ignored], design=design)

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
    scan = table if isinstance(table, Scan) else None
    outputs = {"model": output, "report": report, "out-of-fold rows": out_of_fold}
    check_outputs(outputs, scan.paths if scan else [table.path])
    if out_of_fold is not None:
        table.check_output(out_of_fold)
        table.check_new_names(["probability"])
    sample = None
    if scan and is_large(scan):
        columns = Columns.of(scan, target, ignore, categorical, weight)
        sample = sample_for_training(scan, columns, random_state, options.get("n_jobs"))
        positive = positive or [*sample.labels.counts][-1]  # the rarest in the whole table
    held = sample.table if sample else table.read() if isinstance(table, Scan) else table
    lesson = Lesson.of(
        Labelled.of(held, target, ignore, categorical, weight), positive, group, time
    )
    lesson = lesson.standing_for(sample) if sample else lesson
    done = lesson.teach(RareClassifier(random_state, positive=lesson.positive, **options), alike)
    if out_of_fold is not None:
        shares = done.model.fits_[0].model.oof_probabilities_
        added = {"probability": rounded(shares[:, lesson.labels.positive(lesson.positive)])}
        if sample and lesson.design.weights is not None:
            added["weight_in_sample"] = lesson.design.weights
        held.write_with(out_of_fold, added)
    if report is not None:
        done.to_html(report)
    done.model.save(output)
    return done
