"""Run a check on seeded random inputs for a bounded time, and show one case of each fault."""

import argparse
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

from rareclass.tables import TableError, read_table

_SLOW = 5  # seconds, for a file of a few lines


class Case:
    """One run of a check: its random numbers, and the last file that it read."""

    def __init__(self, seed, folder):
        self.random = random.Random(seed)
        self.output, self._input = folder / "output", folder / "input"
        self.content = None

    def read(self, content, **options):
        self.content = content
        self._input.write_bytes(content.encode())
        return read_table(self._input, **options)

    def damaged(self, text, pieces):
        """The text with a few stretches dropped, repeated, or replaced by one of `pieces`."""
        for _ in range(self.random.randint(1, 4)):
            start = self.random.randrange(len(text) + 1)
            end = start + self.random.choice([0, 1, 1, 5, 20])
            middle = self.random.choice(["", text[start:end] * 2, *self.random.sample(pieces, 3)])
            text = text[:start] + middle + text[end:]
        return text

    def survives(self, content):
        """A file may be refused, but only with a `TableError`. If not, it is written faithfully."""
        with suppress(TableError):
            table = self.read(content)
            frame = table.frame(table.names)
            table.write(self.output, range(len(table)))
            assert read_table(self.output).frame(table.names).equals(frame), "copy differs"
            rows = list(range(len(table)))
            table.write(self.output, rows, frame, rows[::-1])
            table.write_with(self.output, {"score": [0.5] * len(table)})


def run(*checks):
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="the first case's")
    options = parser.parse_args()
    faults, seed, end = Counter(), options.seed, time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as folder:
        while (start := time.monotonic()) < end:
            case = Case(seed, Path(folder))
            try:
                checks[seed % len(checks)](case)
                assert time.monotonic() - start < _SLOW, "slow"
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                kind = type(error).__name__, place.name, place.lineno, str(error)[-12:]
                faults[kind] += 1
                if faults[kind] == 1:
                    print(f"Seed {seed}, in {place.name}: {error!r}\n  {case.content!r}")
            seed += 1
    print(f"{seed - options.seed:,} cases, {faults.total():,} faults")
    sys.exit(bool(faults))
