"""Every distance between two small sets of rows, kept as a matrix."""

from typing import NamedTuple

import numpy as np

from rareclass._core.arrays import Floats
from rareclass._core.threads import Workers, spans
from rareclass._kernels.compiling import compiled
from rareclass._kernels.lanes import LANES, Lanes, aligned_empty, load, store
from rareclass._kernels.points import Points
from rareclass._kernels.radial import Radial
from rareclass._kernels.rows import Compressed
from rareclass._kernels.search import Index, InvertedIndex, Scratch, queries, scratch_for
from rareclass._kernels.sums import steps_per_pair
from rareclass._kernels.tiles import block_distances, fours_up_to, new_block, pack


def pair_distances(points: Points, index: Index, workers: Workers) -> Floats:
    """Squared, from each point to each lane of the index's tiles."""
    squared = aligned_empty(len(points), index.n_tiles * LANES)

    def run(span: tuple[int, int]) -> None:
        part, out = points.part(*span), squared[slice(*span)]
        if isinstance(index, InvertedIndex):
            _measure_sparse(index, queries(part), scratch_for(index), out)
        else:
            _measure_dense(
                index.tiles, pack(part.values), index.n_numeric, new_block(index.tiles), out
            )

    list(workers.map(run, spans(len(points), squared.shape[1] * steps_per_pair(points), LANES)))
    return squared


@compiled
def weigh_in_place(squared: Floats, radial: Radial) -> None:
    for at in range(squared.size // LANES):
        store(squared, at, radial.weigh(load(squared, at)))


@compiled
def _measure_dense(
    tiles: Floats, packed: Floats, n_numeric: int, block: Floats, out: Floats
) -> None:
    for batch in range(len(packed)):
        n_rows = min(LANES, len(out) - batch * LANES)
        for tile in range(len(tiles)):
            block_distances(
                tiles, tile, packed, batch, fours_up_to(n_rows, LANES), n_numeric, np.inf, block
            )
            for lane in range(n_rows):
                store(out, (batch * LANES + lane) * len(tiles) + tile, load(block, lane))


@compiled
def _measure_sparse(index: InvertedIndex, rows: Compressed, scratch: Scratch, out: Floats) -> None:
    for row in range(len(out)):
        index.find(rows, row, np.inf, scratch)
        for tile in range(index.n_tiles):
            store(out, row * index.n_tiles + tile, load(scratch.squared, tile))


class Measured(NamedTuple):
    """Stands in for an index whose queries are the rows of a result of `pair_distances`."""

    n_tiles: int
    first_tile: int = 0

    def find(self, rows: Floats, row: int, cutoff: float, scratch: Scratch) -> int:
        for tile in range(self.n_tiles):
            scratch.nodes[tile] = tile
        return self.n_tiles

    def distances(
        self, rows: Floats, row: int, tile: int, cutoff: float, scratch: Scratch
    ) -> Lanes:
        return load(rows, row * self.n_tiles + tile)
