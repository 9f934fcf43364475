"""Fuzz KEEL headers: valid ones must read rightly, and damaged ones must not crash."""

from harness import run

from rareclass.tables import read_table

NAMES = [
    "x",
    "Class",
    "a-b",
    "V1.2",
    "real",
    "'sepal length'",
    '"it\'s"',
    "größe",
    "a/b",
    "integer2",
]
TYPES = ["real [0.0, 9.5]", "real[0,9]", "REAL", "integer [1, 9]", "numeric", "{1, 2}", "{1,2}"]
PIECES = [*"@{}[],'\"% \t\n\r?#\\", "@data\n", "@attribute ", "@outputs ", "<null>", " " * 3000]


def make(random):
    names = random.sample(NAMES, random.randint(2, 5))
    types = random.choices(TYPES, k=len(names))
    case = random.choice([str, str.upper, str.title])
    gap, newline = random.choice([" ", "\t", "  "]), random.choice(["\n", "\r\n", " \n", "\n\n"])
    lines = [case("@relation") + " r"]
    for name, kind in zip(names, types, strict=True):
        before_type = random.choice([gap, ""]) if kind.startswith("{") else gap
        lines.append(case("@attribute") + gap + name + before_type + kind)
    target = names[-1]
    if random.random() < 0.6:
        target = random.choice(names)
        lines.append(case("@inputs ") + ", ".join(name for name in names if name != target))
        lines.append(case(random.choice(["@output", "@outputs"])) + gap + target)
    lines.insert(random.randrange(len(lines)), random.choice(["% @data, a comment", ""]))
    rows = [random.choice([",", ", "]).join([value] * len(names)) for value in "121"]
    text = newline.join([*lines, case("@data"), *rows])
    return text, [name.strip("'\"") for name in names], types, target.strip("'\"")


def valid(case):
    text, names, types, target = make(case.random)
    table = case.read(text)
    assert (table.names, table.target) == (names, target), "names"
    expected = [["1", "2", "1"] if kind.startswith("{") else [1, 2, 1] for kind in types]
    assert list(table.frame(names).to_dict("list").values()) == expected, "values"
    labels = case.random.sample(["a, b", "it's", 'say "no"', "{x}", "50%", "ok"], 3)
    table.write_with(case.output, {"best guess": labels})
    again = read_table(case.output)
    assert (again.target, again.labels("best guess").tolist()) == (target, labels), "further column"


def damaged(case):
    case.survives(case.damaged(make(case.random)[0], PIECES))


if __name__ == "__main__":
    run(valid, damaged)
