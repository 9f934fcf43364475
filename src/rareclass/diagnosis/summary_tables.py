"""The facts as titled tables, for the summary and the report alike."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt

from rareclass._core.phrases import counted, percent, quoted
from rareclass.diagnosis.findings import Conflict, Facts
from rareclass.diagnosis.sections import Section

_MEANINGS = {"safe": "4 or 5", "borderline": "2 or 3", "rare": "1", "outlier": "0"}
_MOST_RELATED = 5


def classes(facts: Facts, most: int) -> Section:
    rows = [
        (quoted(label), f"{n:,}", percent(n / facts.n_rows)) for label, n in facts.counts.items()
    ]
    note = f"The imbalance ratio is {facts.imbalance_ratio:,.1f}."
    return Section.cut("Classes", note, ["Class", "Rows", "Share"], rows, most)


def types(facts: Facts, most: int) -> Section:
    name, found = quoted(facts.positive), facts.types
    title = f"Types of the rows of {name}"
    if found is None:
        return Section(title, "There are too few rows to type.")
    note = (
        "A row's type is how many of its 5 nearest rows share its class. Here "
        f"{percent(found.allies)} of those do; by chance, "
        f"{percent((facts.counts[facts.positive] - 1) / (facts.n_rows - 1))} would."
    )
    if facts.checked:
        note += (
            f" A random {len(found.rows):,} were typed within a random sample of the table, so the "
            f"shares are within about {100 / sqrt(len(found.rows)):.1f} points of that sample's."
        )
    elif found.sampled:
        note += (
            f" A random {len(found.rows):,} of the {facts.counts[facts.positive]:,} were typed, "
            f"each against the whole table, so the shares are within about "
            f"{100 / sqrt(len(found.rows)):.1f} points."
        )
    rows = []
    for kind, allies in _MEANINGS.items():
        members = [row for row, each in found.rows.items() if each == kind]
        shares = percent(found.shares[kind]), percent(found.by_chance[kind])
        rows.append((f"{kind} ({allies})", f"{len(members):,}", *shares, _some(members, most // 4)))
    return Section(title, note, ["Type", "Rows", "Share", "By chance", _places(facts)], rows)


def clues(facts: Facts, most: int) -> Section:
    title, name = "Single columns", quoted(facts.clues_about)
    related = [clue for clue in facts.clues if clue.verdict == "related"]
    leans = ""
    if facts.leaning:
        shown = _some([quoted(column) for column in facts.leaning], _MOST_RELATED)
        leans = f" Its rows tend to be high or low in {shown}".removesuffix(".") + "."
    if not facts.clues:
        return Section(title, f"No rule on one column picks out {name} better than luck.{leans}")
    order = f"({_place(facts)})"
    rows = [
        (
            f"{order if clue.column is None else quoted(clue.column)} {clue.rule}"
            + f" (for {quoted(clue.about)})" * (clue.about != facts.clues_about),
            percent(clue.hits / facts.counts[clue.about]),
            percent(clue.hits / clue.picked),
            clue.verdict,
        )
        for clue in facts.leaks + related[:_MOST_RELATED]
    ]
    note = (
        f"{'' if facts.leaks else 'No column gives the label away. '}These are the strongest "
        f"simple rules for {name}: how much of it each finds here, and how often it is right."
    )
    return Section.cut(title, note + leans, ["Rule", "Finds", "Right", "Verdict"], rows, most)


def copies(facts: Facts, most: int) -> Section:
    found = facts.copies
    note = (
        f"The columns that are used show {counted(found.repeats, 'repeat')} of an earlier row with "
        f"the same label, and {counted(len(found.conflicts), 'group')} with conflicting labels."
    )
    if not (found.repeats or found.conflicts):
        note = "No two rows are equal in the columns that are used."
    shown = found.conflicts[: most // 4]
    if len(shown) < len(found.conflicts):
        note += f" These are the first {len(shown)}."
    rows = [(_some(conflict.rows, 6), _labels(conflict)) for conflict in shown]
    return Section("Equal rows", note, [_places(facts), "Labels"], rows)


def columns(facts: Facts, most: int) -> Section:
    ordered = facts.columns
    if len(ordered) > most:  # the surprises are among those that are left out
        ordered = sorted(ordered, key=lambda column: column.used)
    rows = [
        (
            quoted(each.name),
            each.read_as,
            "" if each.missing is None else f"{each.missing:,}",
            "yes" if each.used else "no",
        )
        for each in ordered
    ]
    note = f"{sum(each.used for each in ordered):,} of {counted(len(ordered), 'column')} are used."
    header = ["Column", "Read as", "Missing", "Used"]
    return Section.cut("How each column was read", note, header, rows, most)


def _place(facts: Facts) -> str:
    if facts.origin is None:
        return "position"
    return f"{facts.origin.unit} number" if facts.origin.n_files == 1 else "overall row number"


def _places(facts: Facts) -> str:
    return f"{_place(facts).capitalize()}s"


def _some(items: Sequence[int | str], most: int) -> str:
    return ", ".join(map(str, items[:most])) + ", ..." * (len(items) > most)


def _labels(conflict: Conflict) -> str:
    counts = Counter(conflict.labels).most_common()
    return ", ".join(f"{count:,} of {quoted(label)}" for label, count in counts)
