"""What each of the user's columns adds to a row's log odds.

A member's score is split among its features, and each feature's part among the columns that it
was made from. Where a score passes through a curve, its parts are scaled alike, so that they still
add up.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import exprel, log_expit, logsumexp

from rareclass._core.arrays import Floats
from rareclass.model.additive import Additive
from rareclass.model.blend import Blend, Member, Scorer
from rareclass.model.features import Features, Inputs
from rareclass.model.forest import Forest
from rareclass.model.values import read_values
from rareclass.schema import TypedTable

BASELINE = "(baseline)"
#: A baseline, and what is added to it, of shape (n_rows, n_parts).
Parts = tuple[float, Floats]


def contributions(scorer: Scorer, table: TypedTable, code: int) -> Floats:
    """To the log odds of the class at `code`: one for each column, then the baseline."""
    values = read_values(table, scorer.sources)
    terms = [each.matrix(table.texts[each.position]) for each in scorer.terms]
    blends = []
    for blend in scorer.blends:
        base, by_feature = _of_blend(blend, blend.features.of(values, terms))
        blends.append((base, by_feature @ _owners(scorer, blend.features, table.shape[1])))
    if len(blends) > 1:
        base, parts = _against_the_rest(blends, code)
    else:
        sign = 1 if code == scorer.rarest else -1
        base, parts = sign * blends[0][0], sign * blends[0][1]
    return np.column_stack([parts + 0.0, np.full(len(table), base)])  # adding 0 turns -0 into 0


def _of_blend(blend: Blend, inputs: Inputs) -> Parts:
    base, parts = blend.intercept, np.zeros(inputs.bins.shape[::-1])
    for member, weight in zip(blend.members, blend.weights, strict=True):
        own_base, own = _of_member(member, blend.features, inputs)
        base, parts = base + weight * own_base, parts + weight * own
    return base, parts


def _of_member(member: Member, features: Features, inputs: Inputs) -> Parts:
    if not isinstance(member, Additive):
        parts = member.trees.credits(inputs.bins)
        return _through(member.from_total, parts) if isinstance(member, Forest) else parts
    credits = np.zeros(inputs.bins.shape)
    for at, curve in enumerate(member.curves):
        credits[at] = curve.take(inputs.bins[at])
    # A category's effect goes to the first of its features.
    firsts = np.cumsum([len(member.curves), *map(len, features.level_bins)])
    for at, effects, codes in zip(firsts, member.effects, inputs.codes, strict=False):
        credits[at] = effects.take(codes)
    return member.intercept, credits.T


def _through(curve: Callable[[Any], Any], given: Parts) -> Parts:
    """The parts of a curve's output, by the slope of its chord from the baseline."""
    base, parts = given
    steps = parts.sum(axis=1)
    steps = np.where(abs(steps) < 1e-9, 1e-9, steps)
    return float(curve(base)), parts * ((curve(base + steps) - curve(base)) / steps)[:, None]


def _against_the_rest(blends: list[Parts], code: int) -> Parts:
    """With several classes, the log odds are one class's log score less that of the others' sum.

    Each of the others counts by the logarithmic mean of its score at the baseline and at the row,
    which makes the parts add up exactly.
    """
    logs = [_through(log_expit, each) for each in blends]
    own_base, parts = logs.pop(code)
    bases, steps = np.array([base for base, _ in logs]), np.array([each.sum(1) for _, each in logs])
    start = logsumexp(bases)
    whole = exprel(logsumexp(bases[:, None] + steps, axis=0) - start)
    for (base, each), step in zip(logs, steps, strict=True):
        parts = parts - each * (np.exp(base - start) * exprel(step) / whole)[:, None]
    return own_base - start, parts


def _owners(scorer: Scorer, features: Features, n_columns: int) -> Any:
    """For each feature, the share of each column in it. Two columns share theirs equally."""
    sources = [[at] for at in features.plain.tolist()]
    sources += [[each.first, each.second] for each in features.formulas]
    owners = [[scorer.sources[at].position for at in each] for each in sources]
    owners += [[each.position] for each in scorer.terms]
    for levels, bins in zip(features.categories, features.level_bins, strict=True):
        owners += [[scorer.sources[at].position for at in levels.sources]] * len(bins)
    sizes = np.array([len(each) for each in owners])
    cells = np.repeat(1 / sizes, sizes), np.concatenate(owners), np.append(0, sizes.cumsum())
    return sparse.csr_array(cells, (len(owners), n_columns))
