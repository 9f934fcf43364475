"""The search of Radial-Based Oversampling: steps from a seed toward a potential of zero."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rareclass._core.arrays import Floats, Integers
from rareclass._core.threads import Workers, spans
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.draws import below, next_state
from rareclass._kernels.lanes import LANES, full, load, multiply_add, store, total
from rareclass._kernels.neighbours import nearest_others
from rareclass._kernels.points import Points
from rareclass._kernels.radial import Gaussian, gaussian
from rareclass._kernels.rows import Compressed, compressed, rows_of
from rareclass._kernels.sums import RADIAL_STEPS
from rareclass._kernels.tiles import padded, tile_count

_STEP_LATENCY = 1500  # in steps of work: one try must finish before the next can start


class Climb(NamedTuple):
    gamma: float
    step_size: float
    n_steps: int
    n_neighbors: int | None


class Freedom(NamedTuple):
    """Where new rows may go."""

    cells: Any  # CSR, with a row for each row that may be a seed: the axes that it may move along
    low: Floats  # (n_numeric,): the ends of each axis
    high: Floats


class _Scratch(NamedTuple):
    signs: Floats  # a lane for each row of the neighbourhood
    squared: Floats  # (3, lanes): at the present position, at the one on trial, and at the seed
    gaps: Floats  # (n_axes, lanes): the seed minus each row, along each axis
    filled_for: Integers  # (n_axes,): the seed that each line of `gaps` was last worked out for
    deck: Integers  # (2, 2 * n_axes): the moves that a shuffle has displaced, and which shuffle


def climb(
    points: Points,
    signs: Floats,
    seeds: Integers,
    keys: np.ndarray,
    freedom: Freedom,
    settings: Climb,
    workers: Workers,
) -> Any:
    """How far each new row lies from its seed, as a CSR array of shape (n_seeds, n_numeric).

    `signs` is 1 for majority rows and -1 for minority rows. `keys` are random uint64, one a new
    row.
    """
    by_seed = np.argsort(seeds, kind="stable")  # new rows of one seed share its gaps
    seeds, keys = seeds[by_seed], keys[by_seed]
    if settings.n_neighbors is None or settings.n_neighbors >= len(points) - 1:
        hoods, hood_of = np.arange(len(points))[None], np.zeros(len(seeds), dtype=np.int64)
    else:
        distinct, hood_of = np.unique(seeds, return_inverse=True)
        others = nearest_others(points, distinct, settings.n_neighbors, workers)
        hoods = np.column_stack([distinct, others])
    lanes, n_axes = tile_count(hoods.shape[1]) * LANES, int(np.diff(freedom.cells.indptr).max())
    step_size, n_steps = float(settings.step_size), int(settings.n_steps)
    field = (rows_of(points), signs, hoods, gaussian(settings.gamma), freedom.low, freedom.high)

    def run(span: tuple[int, int]) -> Any:
        scratch = _Scratch(
            padded(np.zeros(lanes)),
            padded(np.full(3 * lanes, np.inf)).reshape(3, lanes),
            padded(np.zeros(n_axes * lanes)).reshape(n_axes, lanes),
            np.full(n_axes, -1),
            np.zeros((2, 2 * n_axes), dtype=np.int64),
        )
        part = slice(*span)
        taken = freedom.cells[seeds[part]].astype(np.float64)
        taken.data[:] = 0
        each = (seeds[part], hood_of[part], keys[part])
        _climb(*field, *each, step_size, n_steps, scratch, compressed(taken))
        taken.eliminate_zeros()
        return taken * step_size

    steps = n_steps * (_STEP_LATENCY + 2 * lanes * RADIAL_STEPS)
    parts = workers.run("Placing new rows", run, spans(len(seeds), steps))
    return sparse.vstack(parts, format="csr")[np.argsort(by_seed)]


@compiled
def _climb(
    rows: Any,
    signs: Floats,
    hoods: Integers,
    radial: Gaussian,
    low: Floats,
    high: Floats,
    seeds: Integers,
    hood_of: Integers,
    keys: np.ndarray,
    step_size: float,
    n_steps: int,
    scratch: _Scratch,
    taken: Compressed,
) -> None:
    """Count in `taken` the net steps of each new row along each of its axes.

    Move 2 * a is a step up the row's a-th axis, and move 2 * a + 1 is a step down.
    """
    n_vectors, shuffle = len(scratch.signs) // LANES, 0
    for new in range(len(seeds)):
        seed, hood, state = seeds[new], hood_of[new], keys[new]
        if not new or seed != seeds[new - 1]:
            for lane in range(hoods.shape[1]):
                scratch.signs[lane] = signs[hoods[hood, lane]]
                scratch.squared[2, lane] = rows.distance(seed, rows, hoods[hood, lane])
        potential = full(0.0)
        for vector in range(n_vectors):
            store(scratch.squared, vector, load(scratch.squared, 2 * n_vectors + vector))
            terms = radial.weigh(load(scratch.squared, vector))
            potential = multiply_add(terms, load(scratch.signs, vector), potential)
        best, present = abs(total(potential)), 0

        first = taken.starts[new]
        n_moves, n_tries, n_drawn = 2 * (taken.starts[new + 1] - first), 0, 0
        reverse, shuffle = -1, shuffle + 1
        while n_tries < n_steps and n_drawn < n_moves:
            state = next_state(state)
            move = _draw(scratch.deck, shuffle, n_moves, n_drawn, state)
            n_drawn += 1
            axis, direction = move >> 1, 1 - 2 * (move & 1)
            column, so_far = taken.indices[first + axis], taken.data[first + axis]
            start = rows.cell(seed, column)
            if (
                move == reverse
                or not low[column] <= start + (so_far + direction) * step_size <= high[column]
            ):
                continue
            if scratch.filled_for[axis] != seed:
                scratch.filled_for[axis] = seed
                for lane in range(hoods.shape[1]):
                    scratch.gaps[axis, lane] = start - rows.cell(hoods[hood, lane], column)

            # A step from gap g adds (g + step) ** 2 - g ** 2 = 2 * step * (g + step / 2).
            midway = (so_far + direction / 2) * step_size
            potential = full(0.0)
            for vector in range(n_vectors):
                gaps = load(scratch.gaps, axis * n_vectors + vector) + midway
                before = load(scratch.squared, present * n_vectors + vector)
                after = multiply_add(gaps, 2 * direction * step_size, before)
                store(scratch.squared, (1 - present) * n_vectors + vector, after)
                terms = radial.weigh(after)
                potential = multiply_add(terms, load(scratch.signs, vector), potential)
            n_tries += 1
            if abs(total(potential)) < best:
                best, present = abs(total(potential)), 1 - present
                taken.data[first + axis] += direction
                reverse, shuffle, n_drawn = move ^ 1, shuffle + 1, 0


@inlined
def _draw(deck: Integers, shuffle: int, n_moves: int, n_drawn: int, state: np.uint64) -> int:
    """One step of a Fisher-Yates shuffle of 0, 1, 2, ..., which need not be laid out first."""
    chosen = n_drawn + below(state, n_moves - n_drawn)
    move = deck[0, chosen] if deck[1, chosen] == shuffle else chosen
    deck[0, chosen] = deck[0, n_drawn] if deck[1, n_drawn] == shuffle else n_drawn
    deck[1, chosen] = shuffle
    return move
