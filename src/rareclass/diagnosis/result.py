"""`Diagnosis`: the facts, with the ways to read them."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from rareclass._core.reportable import Reportable
from rareclass.diagnosis import advice, summary_tables
from rareclass.diagnosis.findings import Facts
from rareclass.diagnosis.sections import Section

_MOST_ROWS = 25  # of a table in the summary


@dataclass(frozen=True, repr=False)
class Diagnosis(Facts, Reportable):
    """What `diagnose` found. `print` it, or let a notebook show it.

    Attributes
    ----------
    n_rows, counts, positive, imbalance_ratio
        `counts` has the rows by class. The ratio is of the largest other class to `positive`.
    types : Types or None
        `shares` by type, and in `rows` the type of each positive row.
    copies : Copies
        Equal rows, with the groups whose labels differ in `conflicts`.
    clues, leaks : lists of Clue
        Rules on one column that beat luck, and those among them that give the label away.
    has_pattern, leaning
        Whether any check tells the class from the rest. Where no rule does, `leaning` names the
        columns in which it runs high or low.
    columns : list of Column
    similar_labels : list of pairs
    """

    def overview(self) -> list[str]:
        """Sentences on how rare the positive class is, and how hard it looks."""
        return advice.overview(self)

    def problems(self) -> list[str]:
        """What to check before trusting any score."""
        return advice.problems(self)

    def suggestions(self) -> list[str]:
        """What to try, leading up to `command`."""
        return advice.suggestions(self)

    def command(self) -> str | None:
        """The comparison to run next, or None if the table is too poor for one."""
        return advice.command(self)

    def sections(self, most: int = _MOST_ROWS) -> dict[str, Section]:
        """The evidence, as tables of at most `most` rows."""
        parts = (
            summary_tables.classes,
            summary_tables.types,
            summary_tables.clues,
            summary_tables.copies,
            summary_tables.columns,
        )
        return {part.__name__: part(self, most) for part in parts}

    def summary(self) -> str:
        """The conclusion, the evidence, and what to try, as plain text."""
        blocks = [Section("", " ".join(self.overview())).text()]
        if problems := self.problems():
            blocks.append(Section("Check first", points=problems).text())
        blocks += [section.text() for section in self.sections().values()]
        blocks.append(Section("What to try", points=self.suggestions()).text())
        if command := self.command():
            blocks.append(f"    {command if command.isprintable() else ascii(command)}")
        return "\n\n".join(blocks)

    def to_dict(self) -> dict[str, Any]:
        """Everything, in the types that JSON has."""
        # `asdict` copies value by value, which is slow for the long lists.
        found = asdict(replace(self, types=None, copies=replace(self.copies, conflicts=[])))
        for key, counts in {"counts": self.counts, "checked": self.checked}.items():
            found[key] = counts and [{"label": label, "rows": n} for label, n in counts.items()]
        for clue in found["clues"]:
            clue["partners"] = list(clue["partners"])
        found["similar_labels"] = [list(pair) for pair in self.similar_labels]
        found["copies"]["conflicts"] = [vars(each).copy() for each in self.copies.conflicts]
        if self.types:
            rows = [{"row": row, "type": kind} for row, kind in self.types.rows.items()]
            found["types"] = vars(self.types) | {"rows": rows}
        words = (self.overview, self.problems, self.suggestions, self.command)
        return {each.__name__: each() for each in words} | found

    def __repr__(self) -> str:
        return self.summary()
