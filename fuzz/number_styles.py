"""Fuzz number styles: they must be read rightly, written alike, and never crash when damaged."""

import pandas as pd
from harness import run

GROUPS = {".": ["", ",", " ", "'", "\N{NO-BREAK SPACE}"], ",": ["", ".", " ", "\u202f"]}
UNITS = ["{}", "{}", "${}", "€ {}", "{} €", "{}%", "{} %", "CHF {}", "{} kr.", "kr. {}", "R${}"]
NEGATIVES = ["-{}", "({})", "\N{MINUS SIGN}{}"]
PIECES = [*".,-+eE%$€() '0٣²\N{MINUS SIGN}", "inf", "1e999", "9" * 25, "NA", "0x1F", "e-400"]


def make(random):
    decimal, places = random.choice(".,"), random.choice([0, 1, 2, 3, 6])
    marks = {ord(","): random.choice(GROUPS[decimal]), ord("."): decimal}
    unit, negative, sign_is_outside = (
        random.choice(UNITS),
        random.choice(NEGATIVES),
        random.random() < 0.7,
    )

    def spell(value):
        digits = f"{abs(value):,.{places}f}".translate(marks)
        if value >= 0:
            return unit.format(digits)
        if sign_is_outside or negative == "({})":
            return negative.format(unit.format(digits))
        return unit.format(negative.format(digits))

    def draw():
        return round(random.uniform(-1, 1) * 10 ** random.randint(0, 8), places) + 0.0

    return spell, draw, decimal


def as_file(cells):
    return "n;x\n" + "".join(f"{number};{cell}\n" for number, cell in enumerate(cells))


def valid(case):
    spell, draw, _ = make(case.random)
    values = [1234567.0, -7654321.0, *(draw() for _ in range(5))]  # the first two show the style
    table = case.read(as_file(map(spell, values)))
    assert table.frame(["x"])["x"].tolist() == values, "values"
    new = [draw() for _ in range(5)]
    table.write(case.output, [], pd.DataFrame({"n": range(5), "x": new}), [0] * 5)
    assert case.output.read_text("utf-8") == as_file(map(spell, new)), "style"


def damaged(case):
    spell, draw, _ = make(case.random)
    cells = [spell(draw()) for _ in range(case.random.choice([1, 2, 15]))]
    cells[-1] = case.damaged(cells[-1], PIECES)
    case.survives(as_file(cells))


if __name__ == "__main__":
    run(valid, damaged)
