"""The search of Radial-Based Oversampling: steps from a seed toward a potential of zero."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.lanes import (
    LANES,
    Floats,
    Integers,
    aligned_empty,
    full,
    load,
    multiply_add,
    store,
    total,
)
from rareclass._kernels.neighbours import nearest_others
from rareclass._kernels.points import Points
from rareclass._kernels.radial import Gaussian, gaussian
from rareclass._kernels.rows import Compressed, compressed, rows_of
from rareclass._kernels.sums import RADIAL_STEPS
from rareclass._kernels.tiles import padded, tile_count
from rareclass._progress import progress
from rareclass._threads import Workers, spans

# Knuth's linear congruential generator. Each new row has its own, so threads cannot matter.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_HALF = np.uint64(32)
_STEP_LATENCY = 1500  # in steps of work: one try must finish before the next can start


class Climb(NamedTuple):
    gamma: float
    step_size: float
    n_steps: int
    n_neighbors: int | None


class _Scratch(NamedTuple):
    signs: Floats  # a lane for each row of the neighbourhood
    squared: Floats  # (2, lanes): at the present position, and at the one on trial
    gaps: Floats  # (capacity, lanes): the seed minus each row, along each axis tried so far
    places: Integers  # (n_axes,): each axis's place in `gaps`, or -1
    deck: Integers  # (2, 2 * n_axes): the moves that a shuffle has displaced, and which shuffle


def climb(
    points: Points,
    signs: Floats,
    seeds: Integers,
    keys: np.ndarray,
    axes: Integers,
    frozen: Any,
    settings: Climb,
    workers: Workers,
) -> Any:
    """How far each new row lies from its seed, as a CSR array of shape (n_seeds, n_numeric).

    `signs` is 1 for majority rows and -1 for minority rows. `keys` are random uint64, one a new
    row. Only `axes` move, and not where `frozen`, a CSR array with a row a seed, is nonzero.
    """
    if settings.n_neighbors is None or settings.n_neighbors >= len(points) - 1:
        hoods, hood_of = np.arange(len(points))[None], np.zeros(len(seeds), dtype=np.int64)
    else:
        distinct, hood_of = np.unique(seeds, return_inverse=True)
        others = nearest_others(points, distinct, settings.n_neighbors, workers)
        hoods = np.column_stack([distinct, others])
    lanes, capacity = tile_count(hoods.shape[1]) * LANES, min(len(axes), settings.n_steps)
    shared = (rows_of(points), signs, hoods, axes, compressed(frozen), gaussian(settings.gamma))
    step_size = float(settings.step_size)

    def run(span: tuple[int, int]) -> Any:
        scratch = _Scratch(
            padded(np.zeros(lanes)),
            padded(np.zeros(2 * lanes)).reshape(2, lanes),
            aligned_empty(capacity, lanes),
            np.full(len(axes), -1),
            np.zeros((2, 2 * len(axes)), dtype=np.int64),
        )
        scratch.gaps[:] = 0
        tried, taken = np.zeros((2, span[1] - span[0], capacity), dtype=np.int64)
        each = (seeds, hood_of, keys, span[0])
        _climb(*shared, *each, step_size, int(settings.n_steps), scratch, tried, taken)
        rows, places = taken.nonzero()
        cells = (taken[rows, places] * step_size, (rows, axes[tried[rows, places]]))
        return sparse.csr_array(cells, (len(taken), points.n_numeric))

    steps = settings.n_steps * (_STEP_LATENCY + 2 * lanes * RADIAL_STEPS)
    parts = []
    with progress("Placing new rows", len(seeds)) as advance:
        for part in workers.map(run, spans(len(seeds), steps)):
            parts.append(part)
            advance(part.shape[0])
    return sparse.vstack(parts, format="csr")


@compiled
def _climb(
    rows: Any,
    signs: Floats,
    hoods: Integers,
    axes: Integers,
    frozen: Compressed,
    radial: Gaussian,
    seeds: Integers,
    hood_of: Integers,
    keys: np.ndarray,
    first: int,
    step_size: float,
    n_steps: int,
    scratch: _Scratch,
    tried: Integers,
    taken: Integers,
) -> None:
    """For each new row, list the axes `tried` and the net steps `taken` along each.

    Move 2 * a is a step up axis a, and move 2 * a + 1 is a step down.
    """
    n_moves, n_vectors, shuffle = 2 * len(axes), len(scratch.signs) // LANES, 0
    for new in range(len(tried)):
        seed, hood, state = seeds[first + new], hood_of[first + new], keys[first + new]
        for lane in range(hoods.shape[1]):
            scratch.signs[lane] = signs[hoods[hood, lane]]
            scratch.squared[0, lane] = rows.distance(seed, rows, hoods[hood, lane])
        potential = full(0.0)
        for vector in range(n_vectors):
            terms = radial.weigh(load(scratch.squared, vector))
            potential = multiply_add(terms, load(scratch.signs, vector), potential)
        best, present = abs(total(potential)), 0

        n_tries = n_places = n_drawn = 0
        reverse, shuffle = -1, shuffle + 1
        while n_tries < n_steps and n_drawn < n_moves:
            state = state * _MULTIPLIER + _INCREMENT
            move = _draw(scratch.deck, shuffle, n_drawn, state)
            n_drawn += 1
            axis = move >> 1
            if move == reverse or frozen.cell(first + new, axes[axis]):
                continue
            if scratch.places[axis] < 0:
                scratch.places[axis], tried[new, n_places] = n_places, axis
                start = rows.cell(seed, axes[axis])
                for lane in range(hoods.shape[1]):
                    scratch.gaps[n_places, lane] = start - rows.cell(hoods[hood, lane], axes[axis])
                n_places += 1
            place, direction = scratch.places[axis], 1 - 2 * (move & 1)

            # A step from gap g adds (g + step) ** 2 - g ** 2 = 2 * step * (g + step / 2).
            midway = (taken[new, place] + direction / 2) * step_size
            potential = full(0.0)
            for vector in range(n_vectors):
                gaps = load(scratch.gaps, place * n_vectors + vector) + midway
                before = load(scratch.squared, present * n_vectors + vector)
                after = multiply_add(gaps, 2 * direction * step_size, before)
                store(scratch.squared, (1 - present) * n_vectors + vector, after)
                potential = multiply_add(
                    radial.weigh(after), load(scratch.signs, vector), potential
                )
            n_tries += 1
            if abs(total(potential)) < best:
                best, present = abs(total(potential)), 1 - present
                taken[new, place] += direction
                reverse, shuffle, n_drawn = move ^ 1, shuffle + 1, 0

        for place in range(n_places):
            scratch.places[tried[new, place]] = -1
        for lane in range(hoods.shape[1], len(scratch.signs)):
            scratch.squared[0, lane] = 0.0


@inlined
def _draw(deck: Integers, shuffle: int, n_drawn: int, state: np.uint64) -> int:
    """One step of a Fisher-Yates shuffle of 0, 1, 2, ..., which need not be laid out first."""
    offset = ((state >> _HALF) * np.uint64(deck.shape[1] - n_drawn)) >> _HALF
    chosen = n_drawn + int(np.int64(offset))
    move = deck[0, chosen] if deck[1, chosen] == shuffle else chosen
    deck[0, chosen] = deck[0, n_drawn] if deck[1, n_drawn] == shuffle else n_drawn
    deck[1, chosen] = shuffle
    return move
