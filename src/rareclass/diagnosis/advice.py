"""What the facts mean, in plain words."""

import shlex
from collections.abc import Iterator
from typing import Any

from rareclass._core.phrases import counted, percent, quoted
from rareclass.diagnosis.findings import Clue, Facts
from rareclass.diagnosis.leaks import together

_FEW = 30  # positive rows; fewer give scores that swing by tens of points
_FEWEST = 5
_ENOUGH_TO_TELL = 100  # positive rows, for the lack of a pattern to mean much
_MOST_NAMED = 5
_MILD = 3  # an imbalance ratio
_EASY = 0.7  # the share of safe rows
_OVERLAPPING = 0.5  # the share of safe and borderline rows


def overview(facts: Facts) -> list[str]:
    """How rare the positive class is, and how hard it looks."""
    name, count = quoted(facts.positive), facts.counts[facts.positive]
    rival = next(label for label in facts.counts if label != facts.positive)
    size = f"The class {name} has {count:,} of {facts.n_rows:,} rows"
    size += f" ({percent(count / facts.n_rows)})"
    if (ratio := facts.imbalance_ratio) >= 1.05:
        size += f": one for every {ratio:,.{int(ratio < 10)}f} of {quoted(rival)}"
    return [f"{size}.", _difficulty(facts), *_sampling(facts)]


def _sampling(facts: Facts) -> Iterator[str]:
    if facts.checked:
        yield (
            f"The table is large, so the checks used {sum(facts.checked.values()):,} rows from all "
            f"over it, {facts.checked[facts.positive]:,} of them of {quoted(facts.positive)}. "
            "The counts of rules are scaled up from those, and equal rows are counted among those."
        )


def _difficulty(facts: Facts) -> str:
    types = facts.types
    if not _used(facts):
        return "No column can be learnt from: each is constant, an identifier, or left out."
    if types is None or facts.counts[facts.positive] < _FEWEST:
        return "That is too few to say how hard it is to learn."
    if _blocking(facts):
        return "Settle the columns that give the label away before judging how hard it is to learn."
    if not facts.has_pattern:
        is_scarce = facts.counts[facts.positive] < _ENOUGH_TO_TELL
        outlook = "The rows may be too few to show a pattern." if is_scarce else "Expect little."
        return (
            "Neither single columns nor nearest neighbours clearly tell it from the rest, "
            f"though a model may find what they miss. {outlook}"
        )
    safe, borderline = types.shares["safe"], types.shares["borderline"]
    if not types.beats_chance:
        return (
            "It looks hard to learn: its rows are not clearly closer together than chance would "
            "put them, though some columns do tell them from the rest."
        )
    if safe >= _EASY:
        return f"It looks easy to learn: {percent(safe)} of its rows lie among their own kind."
    if safe + borderline >= _OVERLAPPING:
        return (
            f"It overlaps with the rest: {percent(safe)} of its rows lie among their own kind, "
            f"and {percent(borderline)} on the border. Finding more of it will cost false alarms."
        )
    return (
        f"There is a pattern, but it looks hard to learn: {percent(1 - safe - borderline)} of "
        "its rows have at most one of their own kind among their five nearest."
    )


def problems(facts: Facts) -> list[str]:
    """What to check before trusting any score."""
    return [*_label_problems(facts), *_leak_problems(facts), *_copy_problems(facts)]


def _label_problems(facts: Facts) -> Iterator[str]:
    for one, other in facts.similar_labels[:_MOST_NAMED]:
        yield (
            f"The labels {quoted(one)} and {quoted(other)} look like one class, but were counted "
            "as two. If they are one, correct the spelling."
        )
    count, name = facts.counts[facts.positive], quoted(facts.positive)
    if count < _FEWEST and len(facts.counts) > 2:
        yield (
            f"{name} has only {counted(count, 'row')}. If it is a stray label, correct it, or "
            f"name the class that matters with {_option(facts, 'positive')}."
        )
    elif count < _FEW:
        yield (
            f"With only {counted(count, 'row')} of {name}, any score will be very uncertain. "
            "More real ones would help more than any method."
        )


def _leak_problems(facts: Facts) -> Iterator[str]:
    for clue in facts.leaks[:_MOST_NAMED]:
        yield _leak_problem(facts, clue)
    if (more := len(facts.leaks) - _MOST_NAMED) > 0:
        yield f"There are {more:,} more like these among the single columns below."


def _leak_problem(facts: Facts, clue: Clue) -> str:
    name = quoted(clue.about)
    if clue.column is None:
        return (
            f"The order of the rows gives the label away: those of {name} come in runs. "
            "Shuffle before any split by position. If neighbouring rows belong together, keep "
            f"them so with {_option(facts, _group(facts))} or {_option(facts, 'time')}."
        )
    strength = "gives the label away" if clue.verdict == "leak" else "may give the label away"
    finding = (
        f"Column {quoted(clue.column)} {strength}{together(clue)}. "
        f"It {clue.rule} in {clue.hits:,} of the "
        f"{facts.counts[clue.about]:,} rows of {name}, and in "
        f"{counted(clue.picked - clue.hits, 'other row')}."
    )
    if clue.column not in _used(facts):
        return f"{finding} It is left out here. Keep it from any other model too."
    if clue.is_grouping:
        return (
            f"{finding} If it names a person or place with several rows, keep those rows "
            f"together with {_option(facts, _group(facts))}. Otherwise check where it comes from."
        )
    return (
        f"{finding} If it is recorded after the outcome, leave it out. If it is known "
        "beforehand, it is simply a very good predictor."
    )


def _copy_problems(facts: Facts) -> Iterator[str]:
    counts = facts.checked or facts.counts
    copies, count, name = facts.copies, counts[facts.positive], quoted(facts.positive)
    if copies.conflicts and _used(facts):
        share = copies.conflicting_positives / count
        cause = "Check their labels." if share < 0.2 else "The columns may say too little."
        yield (
            f"{copies.conflicting_rows:,} rows, in {counted(len(copies.conflicts), 'group')}, are "
            "equal but for their labels, so no model can get them all right. They include "
            f"{counted(copies.conflicting_positives, 'row')} of {name}. {cause}"
        )
    others = (copies.repeats - copies.positive_repeats) / (sum(counts.values()) - count)
    if copies.positive_repeats / count > max(0.2, 2 * others):
        yield (
            f"{percent(copies.positive_repeats / count)} of the rows of {name} repeat an earlier "
            f"one, against {percent(others)} of the rest. If the table was oversampled, go back "
            "to the original: copies on both sides of a split inflate every score."
        )


def suggestions(facts: Facts) -> list[str]:
    """What to try. These are leads, and a comparison is the test of them."""
    count = facts.counts[facts.positive]
    if _is_too_poor(facts):
        return ["Put the table right first: there is too little here to compare methods on."]
    steps = []
    if facts.imbalance_ratio >= _MILD:
        steps.append(
            f"Judge by average precision, where guessing scores {count / facts.n_rows:.2g}, and "
            f"not by accuracy: never predicting {quoted(facts.positive)} is right for "
            f"{percent(1 - count / facts.n_rows)} of rows."
        )
    steps.append(_methods(facts))
    dates = [column.name for column in facts.columns if column.read_as == "date"]
    if dates := [name for name in dates if name not in _blocking(facts)]:
        steps.append(
            "If the model is to score later cases, test it on later rows: give "
            f"{_option(facts, 'time')} a column such as {quoted(dates[0])}."
        )
    if _is_for_train(facts):
        return [*steps, "Train a model on all rows. It says what to expect of it on new ones:"]
    return [*steps, "Only a comparison on held-out rows shows what helps here:"]


def _methods(facts: Facts) -> str:
    if _blocking(facts):
        return (
            "Diagnose again without the columns that give the label away. The command below "
            "leaves them out; put back any that are known before the outcome."
        )
    if facts.types is None or not facts.has_pattern:
        return "Look for more rows or better columns: resampling cannot make a pattern."
    shares = facts.types.shares
    if facts.imbalance_ratio < _MILD:
        return (
            "The imbalance is mild, so the choice of classifier should matter more than resampling."
        )
    if not facts.types.beats_chance:
        return (
            "Start with a forest or boosted trees, which can pass over idle columns, and a tuned "
            "threshold. Methods that rely on distances, such as SMOTE, have little to go on."
        )
    if shares["safe"] >= _EASY:
        return "Start with no resampling. At most, a tuned threshold is likely to be needed."
    if shares["safe"] + shares["borderline"] >= _OVERLAPPING:
        return (
            "Start with a tuned threshold or class weights. Resampling mostly shifts the same "
            "balance between misses and false alarms, and may add nothing to them."
        )
    return (
        "Start with class weights or a tuned threshold, then undersampling or the herding "
        "ensemble. Be wary of SMOTE: between lone rows, it puts new ones amid the other class."
    )


def command(facts: Facts) -> str | None:
    """The comparison to run next, for a shell if the table came from a file, or else in Python."""
    if _is_too_poor(facts):
        return None
    options = _settings(facts)
    if facts.origin is None:
        return f"rareclass.compare(X, y{''.join(f', {k}={v!r}' for k, v in options.items())})"
    files = ["./" * (name.startswith("-") and name != "-") + name for name in facts.origin.named]
    words = ["rareclass", "compare", *files]
    if _is_for_train(facts):
        words[1:2] = ["train", "-o", "table.model"]
    for option, given in ({"target": facts.origin.target} | options | facts.origin.reading).items():
        for value in given if isinstance(given, list) else [given]:
            flag = f"--{option.replace('_', '-')}"
            if isinstance(value, bool):
                words.append(flag)
            else:
                words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return shlex.join(words)


def _is_for_train(facts: Facts) -> bool:
    """`compare` holds its table in memory, and takes several files for several data sets."""
    return bool(facts.checked or (facts.origin and facts.origin.n_files > 1))


def _settings(facts: Facts) -> dict[str, Any]:
    """The options that carry this diagnosis over to a comparison."""
    settings: dict[str, Any] = {}
    if len(facts.counts) > 2 or facts.imbalance_ratio <= 1:
        settings["positive"] = facts.positive
    leaks = _blocking(facts)
    if groups := [clue.column for clue in facts.leaks if clue.is_grouping and clue.column in leaks]:
        settings[_group(facts)] = groups[0]
        leaks.remove(groups[0])
    if ignore := [column.name for column in facts.columns if column.read_as == "ignored"] + leaks:
        settings["ignore"] = ignore
    if facts.categorical:
        settings["categorical"] = facts.categorical
    return settings


def _group(facts: Facts) -> str:
    return "group" if facts.origin else "groups"


def _option(facts: Facts, name: str) -> str:
    return f"--{name}" if facts.origin else f"{name}="


def _is_too_poor(facts: Facts) -> bool:
    return not _used(facts) or facts.counts[facts.positive] < _FEWEST


def _used(facts: Facts) -> list[Any]:
    return [column.name for column in facts.columns if column.used]


def _blocking(facts: Facts) -> list[Any]:
    """The columns that a model would use, and that give the label away."""
    used = set(_used(facts))
    return [clue.column for clue in facts.clues if clue.verdict == "leak" and clue.column in used]
