"""An evaluation's figures as tables, for the terminal and the report."""

from rareclass._core.phrases import quoted
from rareclass.diagnosis.sections import Section
from rareclass.evaluation.performance import FEW_ROWS
from rareclass.validation import conclusions
from rareclass.validation.facts import Facts
from rareclass.validation.figures import METRICS

_MOST_FINDINGS = 10
_BY_SUBGROUP = {
    "Ranking": ("roc_auc", "average_precision"),
    "Decisions": ("sensitivity", "specificity", "lift"),
    "Predictive values": ("ppv", "npv", "net_benefit"),
    "Calibration": ("brier", "calibration_slope", "calibration_intercept"),
}


def overall(found: Facts) -> Section:
    rows = [
        (each.title, each.value(own), each.interval(own), each.meaning)
        for name, each in METRICS.items()
        if (own := found.metrics.get(name))
    ]
    return Section("All rows", conclusions.basis(found), ("", "Value", "95% interval", ""), rows)


def promise(found: Facts) -> list[Section]:
    rows = [
        (
            each.title,
            each.cell(found.promised[name]),
            each.value(found.metrics[name]),
            conclusions.against_promise(name, found.metrics[name], found.promised[name]),
        )
        for name, each in METRICS.items()
        if name in found.promised
    ]
    note = "PPV, average precision and the Brier score also move with the rate of cases."
    return [Section("Against training's promise", note, ("", "Promised", "Now", ""), rows)] * bool(
        rows
    )


def drift(found: Facts) -> list[Section]:
    if found.findings is None:
        return []
    points = [str(each) for each in found.findings[:_MOST_FINDINGS]]
    note = "These columns differ from the training rows." if points else "No column drifted."
    if len(found.findings) > len(points):
        note += f" They are the {len(points)} of {len(found.findings):,} that matter most."
    return [Section("Drift", note, points=points)]


def by_subgroup(found: Facts, most: int) -> list[Section]:
    if found.by is None:
        return []
    sections: list[Section] = []
    for title, wanted in _BY_SUBGROUP.items():
        names = [name for name in wanted if name in found.metrics]
        if not names:
            continue
        is_first = not sections
        rows = [
            [
                subgroup_title(label, part.is_rough),
                *[f"{part.n_rows:,}", f"{part.n_positive:,}"] * is_first,
                *(METRICS[name].cell(part.metrics[name]) for name in names),
            ]
            for label, part in found.subgroups.items()
        ]
        header = ["", *["Rows", "Cases"] * is_first, *(METRICS[name].title for name in names)]
        note = "95% intervals are in brackets."
        if any(part.is_rough for part in found.subgroups.values()):
            note += (
                f" A star marks a subgroup with fewer than {FEW_ROWS} rows of a class, whose "
                "figures are rough. A dash is a figure that its rows cannot give."
            )
        heading = f"{title} by {quoted(found.by)}"
        sections.append(Section.cut(heading, note * is_first, header, rows, most))
    return sections


def subgroup_title(label: str, is_rough: bool) -> str:
    return (label if label.isprintable() and len(label) < 60 else quoted(label)) + " *" * is_rough
