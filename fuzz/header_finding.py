"""Fuzz the search for a CSV file's separator and header, down to one row and one column."""

import csv
import io

from harness import run

NAMES = ["id", "amount", "Total (EUR)", "x1", "region", "filed on", "a/b", "größe", "owner's age"]
TITLES = [["Claims"], ["Report: May 2024"], [], ["Source: the branches' own files"]]
PIECES = [*",;\t|\"' \n\r\x1a\ufeff\xa0", '""', "sep=;\n", "1,5", "NA", "\n\n", "31/02/2024"]


def make(random):
    separator = random.choice(",;\t|")
    decimal = "." if separator == "," else random.choice(".,")
    makers = [
        lambda: str(random.randrange(500)),
        lambda: f"{random.gauss(0, 50):.2f}".replace(".", decimal),
        lambda: random.choice(["north", "south", "far east"]),
        lambda: random.choice(["Smith, J", "O'Neil", '5" nail', "a; b"]),
        lambda: f"2024-0{random.randint(1, 9)}-1{random.randrange(9)}",
    ]
    names = random.sample(NAMES, random.randint(1, 6))
    if len(names) == 1:  # a name above "Smith, J" could as well be a title above a header
        del makers[3]
    columns = random.choices(makers, k=len(names))
    rows = [[cell() for cell in columns] for _ in range(random.choice([1, 2, 5, 30]))]
    for row in rows[1:]:
        if len(names) > 2 and random.random() < 0.2:
            row[random.randrange(len(row))] = random.choice(["", "NA"])
    titles = random.sample(TITLES, random.choice([0, 0, 1, 2])) if len(names) > 1 else []
    if random.random() < 0.5:  # as a spreadsheet saves them
        titles = [title + [""] * (len(names) - len(title)) for title in titles]
    stream = io.StringIO()
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([*titles, names, *rows])
    return stream.getvalue(), names, len(rows)


def valid(case):
    text, names, n_rows = make(case.random)
    table = case.read(text)
    assert (table.names, len(table)) == (names, n_rows), "header"


def damaged(case):
    case.survives(case.damaged(make(case.random)[0], PIECES))


if __name__ == "__main__":
    run(valid, damaged)
