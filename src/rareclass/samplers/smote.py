"""SMOTE (Chawla et al., 2002) on our own distances, so that categories and seeds come for free."""

from typing import Any

import numpy as np

from rareclass._core.arrays import Integers
from rareclass._core.labels import Labels
from rareclass._core.threads import Workers
from rareclass._kernels.neighbours import nearest_others
from rareclass.features.encoded import Encoded
from rareclass.samplers.counts import usable_neighbours
from rareclass.samplers.new_rows import NewRows, Steps


def smote(table: Encoded, labels: Labels, targets: dict[int, int], k: int, rng: Any) -> NewRows:
    """Each new row lies between a row and one of its `k` neighbours, who vote on its categories.

    The nearer end is its seed. It draws as imbalanced-learn does, so on numbers the two make the
    same rows.
    """
    members = [np.flatnonzero(labels.codes == code) for code in targets]
    rows = np.concatenate(members)
    points, neighbours, parts, first = table.points(rows), [], [], 0
    with Workers(None) as workers:
        for count, target in zip(map(len, members), targets.values(), strict=True):
            part, n_near = points.part(first, first + count), usable_neighbours(k, count)
            near = first + nearest_others(part, np.arange(count), n_near, workers)
            pairs = rng.randint(near.size, size=target - count)
            parts.append((first + pairs // n_near, near.take(pairs), rng.uniform(size=len(pairs))))
            neighbours.append(near)
            first += count
    own, other, shares = map(np.concatenate, zip(*parts, strict=True))
    is_past_half = shares > 0.5
    starts, stops = np.where(is_past_half, other, own), np.where(is_past_half, own, other)
    ends = points.values if points.is_sparse else points.values[:, : points.n_numeric].copy()
    seeds, donors = rows[starts], {}
    for at, codes in zip(table.distances.levels, table.codes, strict=True):
        winners = np.concatenate([_winners(rows[near], codes) for near in neighbours])[own]
        donors[at] = np.where(codes[winners] == codes[seeds], seeds, winners)
    return NewRows(seeds, Steps(ends, starts, stops, np.minimum(shares, 1 - shares)), donors)


def _winners(voters: Integers, codes: Integers) -> Integers:
    """In each row of voters, one with the commonest code. Of equals the first, who is nearest."""
    votes = codes[voters]
    counts = np.array([(votes == each[:, None]).sum(axis=1) for each in votes.T])
    return voters[np.arange(len(voters)), counts.argmax(axis=0)]
