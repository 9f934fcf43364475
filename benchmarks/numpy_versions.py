"""RBU, RBO and the random walk as a careful NumPy user would write them, to be timed against."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial.distance import cdist
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

_CACHED_CELLS, _COMPACTED_EVERY = 2**17, 400


def numpy_rbu(majority, minority, gamma, n_remove):
    """Two more columns hold each row's norm, so one BLAS product gives a block of exponents."""
    rows = (np.vstack([majority, minority]) - majority.mean(axis=0)) / gamma
    norms, ones = -np.square(rows).sum(axis=1), np.ones(len(rows))
    left, right = np.column_stack([2 * rows, norms, ones]), np.vstack([rows.T, ones, norms])
    signs = np.where(np.arange(len(rows)) < len(majority), 1.0, -1.0)

    def weights(exponents):  # Subnormal results would be many times slower.
        return np.exp(np.maximum(exponents, -700, out=exponents), out=exponents)

    n_blocks = max(1, len(majority) // max(8, _CACHED_CELLS // len(rows)))
    blocks = np.array_split(left[: len(majority)], n_blocks)
    potential = np.concatenate([weights(block @ right) @ signs for block in blocks])
    live, order = np.arange(len(majority)), np.empty(n_remove, int)
    for turn in range(n_remove):
        if turn % _COMPACTED_EVERY == 0:
            is_live = np.isfinite(potential)
            live, potential = live[is_live], potential[is_live]
            columns = right.take(live, axis=1)
        highest = potential.argmax()
        order[turn] = live[highest]
        potential -= weights(left[order[turn]] @ columns)
        potential[highest] = -np.inf
    return order


def shortfall(majority, minority, gamma, order):
    """Replay an order by the plain formula: how far below the highest was any removed row?"""

    def terms(row, others):
        return np.exp(-cdist(row[None], others, "sqeuclidean")[0] / gamma**2)

    potential = np.array([terms(x, majority).sum() - terms(x, minority).sum() for x in majority])
    gaps = [0.0]
    for row in order:
        gaps.append((potential.max() - potential[row]) / max(1, abs(potential.max())))
        potential -= terms(majority[row], majority)
        potential[row] = -np.inf
    return max(gaps)


def numpy_rbo(X, y, gamma, step_size=0.001, n_steps=500, n_neighbors=25):
    """Vectorised over all new rows. A move updates the squared distances in O(1) a neighbour."""
    rng, minority = np.random.default_rng(0), X[y == 1]
    hoods = NearestNeighbors(n_neighbors=n_neighbors + 1, n_jobs=-1).fit(X).kneighbors(minority)[1]
    gaps = np.ascontiguousarray((minority[:, None] - X[hoods]).transpose(0, 2, 1)) / gamma
    seeds = rng.integers(len(minority), size=len(y) - 2 * len(minority))
    signs, exponents = (1.0 - 2 * y[hoods])[seeds], -(gaps**2).sum(axis=1)[seeds]
    n_new, n_moves, step = len(seeds), 2 * X.shape[1], step_size / gamma

    def size(exponents):
        terms = np.maximum(exponents, -700)
        return np.abs(np.einsum("ij,ij->i", np.exp(terms, out=terms), signs))

    each, offsets, best = np.arange(n_new), np.zeros((n_new, X.shape[1])), size(exponents)
    decks = np.tile(np.arange(n_moves, dtype=np.int16), (n_new, 1))
    places, n_left = decks.copy(), np.full(n_new, n_moves)

    def swap(rows, one, other):
        decks[rows, one], decks[rows, other] = decks[rows, other], decks[rows, one]
        places[rows, decks[rows, one]], places[rows, decks[rows, other]] = one, other

    for _ in range(n_steps):
        if not (active := n_left > 0).any():
            break
        drawn = (rng.random(n_new) * n_left).astype(int)
        moves = decks[each, drawn]
        n_left -= active
        swap(each, drawn, n_left)
        axes, steps = moves >> 1, (1 - 2 * (moves & 1)) * step
        trial = gaps[seeds, axes]
        trial += (offsets[each, axes] + steps / 2)[:, None]
        trial *= -2 * steps[:, None]
        trial += exponents
        sizes = size(trial)
        better = np.flatnonzero(active & (sizes < best))
        exponents[better], best[better] = trial[better], sizes[better]
        offsets[better, axes[better]] += steps[better]
        n_left[better] = n_moves - 1
        swap(better, places[better, moves[better] ^ 1], n_moves - 1)
    return np.vstack([X, minority[seeds] + offsets * gamma])


def numpy_random_walk(X, y, new, alpha=0.65, scale=0.1):
    """Stores each class's weights, from BLAS distances, with the sixth power by multiplication."""
    h, centre = scale * np.sqrt(2 * X.var(axis=0).sum()), X.mean(axis=0)

    def weights(a, b):
        result = np.empty((len(a), len(b)))
        for start in range(0, len(a), 256):  # in blocks that stay in cache
            block = euclidean_distances(a[start : start + 256], b)
            block += h
            np.divide(h, block, out=block)
            block *= block
            np.multiply(block * block, block, out=result[start : start + 256])
        return result

    def visit_shares(rows):
        W = weights(rows, rows)
        np.fill_diagonal(W, 0)
        D = W.sum(axis=1)
        system = LinearOperator(W.shape, lambda v: D * v - (1 - alpha) * (W @ v), dtype=float)
        inverse = LinearOperator(W.shape, lambda v: v / D, dtype=float)
        return D * cg(system, np.full(len(D), alpha / len(D)), rtol=1e-10, M=inverse)[0]

    scores = []
    for rows in (X[y == code] for code in np.unique(y)):
        prior = 1 + normalize(new - centre) @ normalize(rows - centre).mean(axis=0)
        scores.append(weights(new, rows) @ visit_shares(rows) * np.maximum(prior, 1e-12))
    return (scores / np.sum(scores, axis=0)).T
