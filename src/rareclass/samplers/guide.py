"""What guided undersampling needs to sample any rows of one class, in memory or batch by batch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from rareclass._core.arrays import Integers
from rareclass._core.threads import Workers
from rareclass.samplers.pilot import Pilot
from rareclass.samplers.priority import PrioritySample, guided_floor, guided_sizes, uniform_sample
from rareclass.schema import TypedTable

MOST_PILOT_RARE, _LEAST_PILOT_COMMON, PILOT_COMMON_PER_RARE = 10_000, 4000, 6
_CACHED_ROWS = 2**14


@dataclass(frozen=True)
class Guide:
    pilot: Pilot
    mean_hardness: float
    count: int
    floor: float
    seed: int

    @classmethod
    def fit(
        cls,
        take: Callable[[Integers], TypedTable],
        common: Integers,
        rare: Integers,
        sizes: tuple[int, int],
        count: int,
        seed: int,
        workers: Workers,
    ) -> Guide:
        """A guide to `count` common rows. `sizes` counts all common rows, and all rare ones.

        `common` and `rare` are the positions that `take` can give: all, or a `uniform_sample`
        by `seed + 1`. Each use of random numbers has its own seed, or the pilot's rows would be
        kept most often.
        """
        rare = uniform_sample(MOST_PILOT_RARE, rare, seed + 1).positions
        n_common = max(_LEAST_PILOT_COMMON, PILOT_COMMON_PER_RARE * len(rare))
        common = uniform_sample(n_common, common, seed + 1).positions
        known = np.append(rare, common)
        is_rare, odds = np.arange(len(known)) < len(rare), sizes[1] / sizes[0]
        pilot = Pilot.fit(take(known), known, is_rare, odds, seed + 2, workers)
        mean_hardness = pilot.hardness(take(common), common).mean()
        return cls(pilot, mean_hardness, count, guided_floor(count, sizes[0]), seed)

    def sample(self, batch: TypedTable, rows: Integers, start: int = 0) -> PrioritySample:
        """From these rows of a batch, whose first row has the position `start`."""
        blocks = np.array_split(rows, len(rows) // _CACHED_ROWS + 1)
        hardness = [self.pilot.hardness(batch.take(each), start + each) for each in blocks]
        sizes = guided_sizes(np.concatenate(hardness), self.mean_hardness)
        return PrioritySample.of_batch(self.count, start + rows, sizes, self.seed, self.floor)


def merged_as_they_come(batches: Iterable[list[PrioritySample]]) -> list[PrioritySample]:
    """Each batch gives a sample for each of several guides. Only the likely rows are held."""
    held: dict[int, list[PrioritySample]] = {}
    for samples in batches:
        for at, sample in enumerate(samples):
            own = held.setdefault(at, [])
            own.append(sample)
            if sum(len(each.positions) for each in own) > 2 * sample.count:
                own[:] = [PrioritySample.merged(own)]
    return [PrioritySample.merged(each) for each in held.values()]
