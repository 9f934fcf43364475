"""Remove the row of highest potential, lower the others, and repeat: one thread, one set of rows.

Rows go level by level. A level holds every row within rounding of the highest potential, and is
swept in order of priority: a row goes if it is still in the level when its turn comes. Unlike a
grid, a level has no edge that could fall between two potentials that differ only by rounding.
"""

from typing import NamedTuple

import numpy as np

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.compiling import compiled, inlined
from rareclass._kernels.lanes import LANES, at_most, largest, load, store
from rareclass._kernels.radial import Gaussian
from rareclass._kernels.search import Index, Queries, Scratch, append_children

TIE = 1e-10
_SLOT_BITS = 32
_SLOT = (1 << _SLOT_BITS) - 1


class Copies(NamedTuple):
    """The original rows behind each slot. A slot is a distinct point."""

    ranks: Integers  # grouped by point, ascending; the lower rank goes first in a tie
    next: Integers  # (n_slots,): where the slot's remaining ranks start
    end: Integers
    lonely: np.ndarray  # (n_slots,): true if no other row, or copy, feels this one


class Removed(NamedTuple):
    slots: Integers
    ranks: Integers
    tied: np.ndarray


class Doubts(NamedTuple):
    """Where potentials are known only roughly, a row within `margin` of the highest may be it."""

    margin: float
    slots: np.ndarray  # true for those that were among several such rows
    closest: Floats  # one value: the least lead that the highest of those had


@compiled
def remove_highest(
    index: Index,
    rows: Queries,
    radial: Gaussian,
    peaks: Floats,
    copies: Copies,
    level: float,
    floor: float,
    falls: Floats,
    budget: int,
    scratch: Scratch,
    queue: Integers,
    doubts: Doubts,
    removed: Removed,
) -> tuple[int, float]:
    """Fill `removed`, or stop sooner; return the count and the level to resume from.

    `peaks` has one vector a node of `index`: a tile's potentials, or the highest potential under
    each of a parent's children. The run stops when `budget` nodes have been visited, or before a
    level that reaches down to `floor`, a bound on the potentials of rows that are not in `index`.
    Removing from a slot lowers that bound by its entry in `falls`.
    """
    for node in range(index.first_tile + index.n_tiles - 1, 0, -1):
        peaks[node - 1] = largest(load(peaks, node))
    first_row, count = index.first_tile * LANES, 0
    while True:
        highest = largest(load(peaks, 0))
        if highest < level:
            if level_of(highest) <= floor:
                return count, level
            level = level_of(highest)
        wide = level - doubts.margin
        last = _queue_level(peaks, index.first_tile, wide, copies, scratch.nodes, queue) - 1
        if doubts.margin and last:
            _note_doubts(peaks[first_row:], highest, queue[: last + 1], doubts)
            budget -= LANES * last  # A crowd in doubt should end the run soon.
        for position in range(last + 1):
            slot = queue[position] & _SLOT
            if peaks[first_row + slot] < level:
                continue
            while peaks[first_row + (queue[last] & _SLOT)] < level:
                last -= 1
            removed.slots[count] = slot
            removed.ranks[count] = queue[position] >> _SLOT_BITS
            copies.next[slot] += 1
            has_copy = copies.next[slot] < copies.end[slot]
            removed.tied[count] = has_copy or last > position
            count += 1
            floor -= falls[slot]
            if not has_copy:
                peaks[first_row + slot] = -np.inf
            if copies.lonely[slot]:
                node = index.first_tile + slot // LANES
                while node:
                    peaks[node - 1] = largest(load(peaks, node))
                    node = (node - 1) // LANES
            else:
                budget -= _lower_around(index, rows, slot, radial, peaks, scratch)
            if count == len(removed.slots) or budget < 0:
                return count, level


@inlined
def _note_doubts(potentials: Floats, highest: float, queue: Integers, doubts: Doubts) -> None:
    has_winner = False
    for entry in queue:
        lead, doubts.slots[entry & _SLOT] = highest - potentials[entry & _SLOT], True
        if lead or has_winner:
            doubts.closest[0] = min(doubts.closest[0], lead)
        has_winner |= lead == 0


@inlined
def level_of(highest: float) -> float:
    return highest - TIE * max(1.0, abs(highest))


@inlined
def _lower_around(
    index: Index, rows: Queries, slot: int, radial: Gaussian, peaks: Floats, scratch: Scratch
) -> int:
    n_near = index.find(rows, slot, radial.cutoff, scratch)
    for position in range(n_near - 1, 0, -1):  # children before their parents
        node = scratch.nodes[position]
        potentials = load(peaks, node)
        if node >= index.first_tile:
            squared = index.distances(rows, slot, node - index.first_tile, radial.cutoff, scratch)
            if not at_most(squared, radial.cutoff):
                continue
            potentials = potentials - radial.weigh(squared)
            store(peaks, node, potentials)
        peaks[node - 1] = largest(potentials)
    return n_near


@inlined
def _queue_level(
    peaks: Floats, first_tile: int, level: float, copies: Copies, nodes: Integers, queue: Integers
) -> int:
    """Fill `queue` with the slots at or above `level`, each under its rank, and sort it."""
    nodes[0] = 0
    position, n_nodes, size = 0, 1, 0
    while position < n_nodes:
        node = nodes[position]
        lanes = at_most(level, load(peaks, node))
        if node < first_tile:
            n_nodes = append_children(nodes, n_nodes, node, lanes)
        else:
            size = append_children(queue, size, node - first_tile, lanes)
        position += 1
    for position in range(size):
        slot = queue[position] - 1  # children are numbered from 1
        queue[position] = copies.ranks[copies.next[slot]] << _SLOT_BITS | slot
    _sort(queue, size)
    return size


@inlined
def _sort(values: Integers, size: int) -> None:
    """Comb sort: Numba's own sort allocates, and takes seconds to compile."""
    gap = size
    while gap > 1:
        gap = gap * 10 // 13
        for i in range(size - gap):
            values[i], values[i + gap] = (
                min(values[i], values[i + gap]),
                max(values[i], values[i + gap]),
            )
    for i in range(1, size):
        while i and values[i - 1] > values[i]:
            values[i - 1], values[i] = values[i], values[i - 1]
            i -= 1
