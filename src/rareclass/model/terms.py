"""Free text as TF-IDF terms: words, pairs of words, and runs of four characters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from rareclass._core.arrays import Floats
from rareclass._core.checks import require, require_moderate
from rareclass.model.privacy import LEAST_ROWS

_ANALYZERS: dict[str, dict[str, Any]] = {
    "words": {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
    "characters": {"analyzer": "char_wb", "ngram_range": (4, 4)},
}
_MOST_TERMS = 50_000
_MOST_CHARACTERS = 5000  # of one cell
_SAMPLED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    kind: str  # a key of `_ANALYZERS`
    terms: list[str]
    rarities: Floats  # inverse document frequencies

    def __post_init__(self) -> None:
        require(self.rarities.shape == (len(self.terms),), "the terms")
        require_moderate(self.rarities)

    @cached_property
    def _counter(self) -> Any:
        return CountVectorizer(vocabulary=self.terms, **_ANALYZERS[self.kind])

    def count(self, documents: list[str]) -> Any:
        return self._counter.transform(documents)

    def weigh(self, counts: Any) -> Any:
        matrix = counts.astype(np.float64)
        matrix.data = (1 + np.log(matrix.data)) * self.rarities[matrix.indices]
        return normalize(matrix, copy=False)


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of the user's column at `position`."""

    position: int
    vocabularies: list[Vocabulary]

    def matrix(self, texts: pa.Array) -> Any:
        documents = _documents(texts)
        return sparse.hstack(
            [each.weigh(each.count(documents)) for each in self.vocabularies], "csr"
        )


def learn_terms(position: int, texts: pa.Array) -> tuple[Terms, Any] | None:
    """The column's terms and their matrix, or None if no term is in enough rows."""
    documents, vocabularies, matrices = _documents(texts), [], []
    sample = documents[:: len(documents) // _SAMPLED_ROWS + 1]
    for kind, options in _ANALYZERS.items():
        counter = CountVectorizer(min_df=LEAST_ROWS, max_features=_MOST_TERMS, **options)
        try:
            counts = counter.fit_transform(sample)
        except ValueError:  # no term is left
            continue
        rarities = 1 + np.log((1 + len(sample)) / (1 + np.bincount(counts.indices)))
        vocabulary = Vocabulary(kind, counter.get_feature_names_out().tolist(), rarities)
        vocabularies.append(vocabulary)
        is_whole = len(sample) == len(documents)
        matrices.append(vocabulary.weigh(counts if is_whole else vocabulary.count(documents)))
    return (Terms(position, vocabularies), sparse.hstack(matrices, "csr")) if matrices else None


def _documents(texts: pa.Array) -> list[str]:
    return pc.utf8_slice_codeunits(texts.fill_null(""), 0, _MOST_CHARACTERS).to_pylist()
