"""Lay the rows of any table out on a plane."""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from rareclass._core.arrays import Floats, Integers
from rareclass._kernels.points import Points
from rareclass.features.encoded import Encoded, encode
from rareclass.plots._style import literal
from rareclass.schema import Role, apply_schema

_MOST_FITTED = 20_000
_UNITS = {Role.DATE: " (days from 1970)", Role.TIME: " (days)", Role.DURATION: " (days)"}


def thinned(rows: Integers, most: int) -> Integers:
    """At most `most` of `rows`, at random but the same each time."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


class Plane:
    """One or two numeric columns as they are, or else the first two principal components.

    Attributes
    ----------
    points : the table's rows, as distances see them.
    titles : what each axis shows.
    """

    def __init__(self, X: Any, **options: Any) -> None:
        table = encode(X, once=False, **options)
        self.distances, self.points = table.distances, table.points()
        distances = table.distances
        n_columns = len(distances.measured) + len(distances.levels)
        if not n_columns:
            raise ValueError("No column is left to draw: each is constant or left out.")
        self.is_projected = n_columns > 2 or bool(distances.levels)
        self._centre, self._scale = np.zeros(2), np.ones(2)
        if self.is_projected:
            sample = self.points.take(thinned(np.arange(len(self.points)), _MOST_FITTED))
            self._projection = PCA(2, random_state=0).fit(distances.matrix(sample))
            self.titles = [
                f"Component {number} ({share:.0%} of variance)"
                for number, share in enumerate(self._projection.explained_variance_ratio_, 1)
            ]
        else:
            self.titles = ["", ""]
            for axis, at in enumerate(distances.measured.tolist()):
                name = distances.schema.names[at]
                self.titles[axis] = literal(f"Column {name}" if isinstance(name, int) else name)
                self.titles[axis] += _UNITS.get(distances.schema[at].role, "")
            self._centre[:n_columns] = distances.scaling.centre
            self._scale[:n_columns] = distances.scaling.scale

    def points_of(self, X: Any) -> Points:
        """Other rows with the same columns."""
        return Encoded(self.distances, apply_schema(self.distances.schema, X)).points()

    def places(self, points: Points) -> Floats:
        """Two coordinates a row, in the units of distances."""
        if self.is_projected:
            return self._projection.transform(self.distances.matrix(points))
        return np.pad(points.values, [(0, 0), (0, 2 - points.width)])

    def shown(self, places: Floats) -> Floats:
        """`places` in the units of the axes."""
        return places * self._scale + self._centre
