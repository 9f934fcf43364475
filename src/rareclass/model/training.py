"""Fit the blends: a pilot, a search for interactions, cross-validation, and one final fit."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._core.labels import Labels
from rareclass._core.progress import Advance, progress
from rareclass._core.threads import Workers
from rareclass.evaluation.folds import Design, Fold, make_folds
from rareclass.model.additive import AdditiveLearner
from rareclass.model.blend import Blend, Member, Scorer
from rareclass.model.boosted import Boosted, BoostedLearner, boost
from rareclass.model.features import Features, Formula, stack_numbers
from rareclass.model.forest import ForestLearner
from rareclass.model.interactions import Residuals, find_categories, find_formulas
from rareclass.model.levels import Levels
from rareclass.model.splits import Prepared, Split
from rareclass.model.task import Sample, Task
from rareclass.model.terms import learn_terms
from rareclass.model.text_scores import fit_text_score
from rareclass.model.values import Source, find_sources, read_values
from rareclass.model.weighing import blend_out_of_fold, busy_members, weigh
from rareclass.schema import TypedTable

# These three count rare rows.
_FIVE_FOLDS_BELOW = 100
_DEEP_FROM = 1500
_ENOUGH_TO_TUNE = 600  # held out
_BLOCKS, _PERIODS = 5, 20
_PILOT_ROUNDS = 30
_SEARCHED_FOR_FORMULAS, _SEARCHED_FOR_CATEGORIES, _WEIGHED = 4000, 60_000, 100_000  # common rows
_STAGES = 3


class Learner(Protocol):
    def tune(self, splits: list[Split]) -> tuple[float, list[Any]]:
        """The best setting on these folds, and the member that it gives on each."""

    def fit(self, split: Split, setting: float) -> Member: ...


def _boosting(leaves: int, least_rows: int, share: float, **others: Any) -> BoostedLearner:
    shape = {"num_leaves": leaves, "min_data_in_leaf": least_rows, "feature_fraction": share}
    return BoostedLearner({"learning_rate": 0.1, "lambda_l2": 2} | shape | others)


_PILOT = _boosting(8, 10, 1.0, learning_rate=0.2, lambda_l2=5)


def _learners(task: Task, prepared: Prepared) -> dict[str, Learner]:
    learners: dict[str, Learner] = {
        "random": _boosting(20, 5, 0.8, extra_trees=True),
        "shallow": _boosting(6, 10, 0.6),
        "additive": AdditiveLearner(prepared),
        "forest": ForestLearner(),
    }
    if task.is_rare.sum() >= _DEEP_FROM:
        return {"deep": _boosting(31, 20, 0.5)} | learners
    return learners


def fit_scorer(
    table: TypedTable, labels: Labels, design: Design, seed: int, workers: Workers
) -> tuple[Scorer, Floats]:
    """The model, and its out-of-fold log odds, which are NaN for rows that no fold tests."""
    n_folds = 5 if labels.counts.min() < _FIVE_FOLDS_BELOW else 3
    # With time, the latest fold tells most about the final model, so it comes first.
    folds = make_folds(labels, design, n_folds, 1, seed, tests_each_class=False)[::-1]
    sources = find_sources(table)
    values, blocks = read_values(table, sources), _blocks(design, len(table), seed)
    texts = [found for at, own in table.texts.items() if (found := learn_terms(at, own))]
    weights = np.ones(len(table)) if design.weights is None else design.weights
    rarest, fitted = labels.positive(), []
    codes = [rarest] if len(labels.classes) == 2 else list(range(len(labels.classes)))
    with progress("Fitting", _STAGES * len(codes)) as advance:
        for code in codes:
            is_rare = labels.codes == code
            unit = np.bincount(is_rare, weights).min() / np.bincount(is_rare).min()
            task = Task(is_rare, weights / unit, folds, blocks, seed)
            matrices = [matrix for _, matrix in texts]
            fitted.append(_fit_blend(task, sources, values, matrices, workers, advance))
    scorer = Scorer(sources, [terms for terms, _ in texts], [blend for blend, _ in fitted], rarest)
    return scorer, np.array([held_out for _, held_out in fitted])


def _blocks(design: Design, n_rows: int, seed: int) -> Integers:
    """Rows of one group, or else of one period, share a block."""
    units = np.arange(n_rows) if design.groups is None else design.groups
    if design.groups is None and design.time is not None and design.time.max() >= _BLOCKS:
        return (
            design.time
            * min(_PERIODS, int(design.time.max()) + 1)
            // (design.time.max() + 1)
            % _BLOCKS
        )
    return np.random.default_rng(seed).permutation(units.max() + 1)[units] % _BLOCKS


def _fit_blend(
    task: Task,
    sources: list[Source],
    values: Floats,
    terms: list[Any],
    workers: Workers,
    advance: Advance,
) -> tuple[Blend, Floats]:
    texts = [fit_text_score(task, matrix, workers) for matrix in terms]
    scores = [held_out for _, held_out in texts]
    plain = np.flatnonzero([each.is_number for each in sources])
    categories = [
        Levels.learn([at], values) for at, each in enumerate(sources) if not each.is_number
    ]
    prepared = Prepared(stack_numbers(values, plain, [], scores), categories, values)
    pilot, gains = _run_pilot(task, prepared, workers)
    task = replace(task, pilot=pilot)
    # The gains of the numbers come first, and those of the categories last.
    gains = np.delete(gains, np.arange(len(plain), len(plain) + len(scores)))
    formulas, crosses = _search(task, pilot, sources, values, gains)
    if formulas or crosses:
        categories = categories + [Levels.learn(each, values) for each in crosses]
        prepared = Prepared(stack_numbers(values, plain, formulas, scores), categories, values)
    advance(1)

    final = Split.of(task, prepared, task.everyone, task.everyone[:0])
    members, held_out = _fit_members(final, workers, advance)
    sample = task.sample(task.tested, _WEIGHED)
    weights, intercept = weigh(held_out[:, sample.rows], sample)
    text_scores = [score for score, _ in texts]
    features = Features(plain, formulas, text_scores, prepared.bins, categories, final.level_bins)
    blend = Blend(features, list(members), list(members.values()), weights.tolist(), intercept)
    return blend, blend_out_of_fold(held_out, sample, task.folds)


def _run_pilot(task: Task, prepared: Prepared, workers: Workers) -> tuple[Floats, Floats]:
    """A quick model's out-of-fold log odds, and its gain from each number and each category."""

    def run(fold: Fold) -> tuple[Floats, Floats]:
        split = Split.of(task, prepared, *fold)
        booster = boost(_PILOT.booster(split), _PILOT_ROUNDS)
        widths = [1] * len(prepared.binned) + [len(each) for each in split.level_bins]
        gains = np.add.reduceat(booster.feature_importance("gain"), np.cumsum([0, *widths[:-1]]))
        return Boosted(booster.model_to_string()).log_odds(split.inputs.take(split.test)), gains

    log_odds, results = np.empty(len(task.is_rare)), list(workers.map(run, task.covering_folds))
    for (_, test), (held_out, _) in zip(task.covering_folds, results, strict=True):
        log_odds[test] = held_out
    return log_odds, np.sum([gains for _, gains in results], axis=0)


def _search(
    task: Task, pilot: Floats, sources: list[Source], values: Floats, gains: Floats
) -> tuple[list[Formula], list[list[int]]]:
    def searched(least_common: int) -> tuple[Floats, Residuals]:
        sample = task.sample(task.everyone, least_common)
        return values.take(sample.rows, axis=1), Residuals.of(sample, pilot)

    ranked = np.argsort(-gains, kind="stable").tolist()
    numbers = [at for at in ranked if sources[at].part == "value"]
    some, residuals = searched(_SEARCHED_FOR_FORMULAS)
    formulas = find_formulas(some, numbers, residuals)
    some, residuals = searched(_SEARCHED_FOR_CATEGORIES)
    return formulas, find_categories(some, ranked, numbers, residuals)


def _fit_members(
    final: Split, workers: Workers, advance: Advance
) -> tuple[dict[str, Member], Floats]:
    """The final members, and their out-of-fold log odds, of shape (n_members, n_rows).

    Settings are chosen, and idle members dropped, on as few folds as hold enough rare rows.
    """
    task, learners = final.task, _learners(final.task, final.prepared)
    splits = list(workers.map(lambda fold: Split.of(task, final.prepared, *fold), task.folds))
    n_held_out = np.cumsum([task.is_rare[split.test].sum() for split in splits])
    n_tuned = int(n_held_out.searchsorted(_ENOUGH_TO_TUNE)) + 1
    held_out = {name: np.full(len(task.is_rare), np.nan) for name in learners}

    def test(name: str, member: Member, split: Split) -> None:
        held_out[name][split.test] = member.log_odds(split.inputs.take(split.test))

    def tune(name: str) -> float:
        setting, members = learners[name].tune(splits[:n_tuned])
        for member, split in zip(members, splits, strict=False):
            test(name, member, split)
        return setting

    def fit(job: tuple[str, Split]) -> Member:
        name, split = job
        member = learners[name].fit(split, settings[name])
        test(name, member, split)
        return member

    names = list(learners)
    settings = dict(zip(names, workers.map(tune, names), strict=True))
    sample: Sample = task.sample(np.concatenate([each.test for each in splits[:n_tuned]]), _WEIGHED)
    tuned = np.array([held_out[name][sample.rows] for name in names])
    names = [names[at] for at in busy_members(tuned, sample)]
    advance(1)
    jobs = [(name, split) for split in (final, *splits[n_tuned:]) for name in names]
    members = dict(zip(names, list(workers.map(fit, jobs)), strict=False))
    advance(1)
    return members, np.array([held_out[name] for name in names])
