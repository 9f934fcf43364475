"""The registry of resampling methods. Nothing heavy is imported until one is built."""

from dataclasses import dataclass
from enum import StrEnum
from pkgutil import resolve_name
from typing import Any

from rareclass._core.errors import suggest


class Effect(StrEnum):
    REMOVES = "removes rows"
    CLEANS = "removes doubtful rows"
    REPLACES = "replaces rows"
    ADDS = "adds rows"
    COMBINED = "adds, then cleans"


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    effect: Effect
    path: str
    options: tuple[str, ...] = ()
    cleaner: str | None = None  # the name of a method to apply afterwards, to every class

    @property
    def paper_grid(self) -> dict[str, list[Any]]:
        """The settings among which the RBU paper tunes it."""
        ratios = {"ratio": [0.5, 0.75, 1.0]} if "ratio" in self.options else {}
        return _PAPER_GRIDS.get(self.name, {}) | ({} if self.name == "nm" else ratios)

    @property
    def _is_ours(self) -> bool:
        return self.path.startswith("rareclass:")

    def build(self, **parameters: Any) -> Any:
        """A sampler that takes any table. A parameter that is None keeps its default."""
        parameters = self._checked(parameters)
        kind = resolve_name(self.path)
        if self._is_ours:
            return kind(**parameters)
        from rareclass.samplers.adapter import TableAdapter

        own = {name: parameters.pop(name) for name in _ADAPTER_OPTIONS if name in parameters}
        cleaner = self.cleaner and resolve_name(METHODS[self.cleaner].path)(sampling_strategy="all")
        return TableAdapter(kind().set_params(**parameters), cleaner, **own)

    def _checked(self, parameters: dict[str, Any]) -> dict[str, Any]:
        parameters = {key: value for key, value in parameters.items() if value is not None}
        for option in ("ratio", "gamma"):
            if option in parameters and option not in self.options:
                users = ", ".join(name for name, each in METHODS.items() if option in each.options)
                raise ValueError(f"{self.name} takes no {option}. These do: {users}.")
        return parameters


_ADAPTER_OPTIONS = ("ratio", "standardize", "ignore", "categorical", "random_state")
_SMOTE_GRID = {"k_neighbors": [1, 3, 5, 7, 9]}
_PAPER_GRIDS: dict[str, dict[str, list[Any]]] = {
    **{name: {"gamma": [0.01, 0.1, 1.0, 10.0]} for name in ("rbu", "rbo")},
    **{
        name: {"n_neighbors": [1, 3, 5, 7]}
        for name in ("aknn", "cnn", "enn", "ncl", "nm", "oss", "renn")
    },
    **dict.fromkeys(("smote", "stl", "senn"), _SMOTE_GRID),
    "bord": _SMOTE_GRID | {"m_neighbors": [5, 10, 15]},
    "adasyn": {"n_neighbors": _SMOTE_GRID["k_neighbors"]},
    "iht": {"cv": [2]},
}

_UNDER, _OVER = "imblearn.under_sampling:", "imblearn.over_sampling:"
_RATIO, _RADIAL = ("ratio",), ("ratio", "gamma")
_REMOVES, _CLEANS, _REPLACES, _ADDS, _COMBINED = Effect

_ALL = [
    Method("herding", "Kernel herding", _REMOVES, "rareclass:HerdingUndersampler", _RATIO),
    Method("guided", "Guided undersampling", _REMOVES, "rareclass:GuidedUndersampler", _RATIO),
    Method("rbu", "Radial-Based Undersampling", _REMOVES, "rareclass:RadialUndersampler", _RADIAL),
    Method("rus", "Random undersampling", _REMOVES, _UNDER + "RandomUnderSampler", _RATIO),
    Method("nm", "NearMiss", _REMOVES, _UNDER + "NearMiss", _RATIO),
    Method("iht", "Instance hardness threshold", _REMOVES, _UNDER + "InstanceHardnessThreshold"),
    Method("cnn", "Condensed nearest neighbour", _REMOVES, _UNDER + "CondensedNearestNeighbour"),
    Method("oss", "One-sided selection", _REMOVES, _UNDER + "OneSidedSelection"),
    Method("cc", "Cluster centroids", _REPLACES, _UNDER + "ClusterCentroids", _RATIO),
    Method("tl", "Tomek links", _CLEANS, _UNDER + "TomekLinks"),
    Method("enn", "Edited nearest neighbours", _CLEANS, _UNDER + "EditedNearestNeighbours"),
    Method("renn", "Repeated ENN", _CLEANS, _UNDER + "RepeatedEditedNearestNeighbours"),
    Method("aknn", "All k-nearest neighbours", _CLEANS, _UNDER + "AllKNN"),
    Method("ncl", "Neighbourhood cleaning rule", _CLEANS, _UNDER + "NeighbourhoodCleaningRule"),
    Method("rbo", "Radial-Based Oversampling", _ADDS, "rareclass:RadialOversampler", _RADIAL),
    Method("ros", "Random oversampling", _ADDS, _OVER + "RandomOverSampler", _RATIO),
    Method("smote", "SMOTE", _ADDS, _OVER + "SMOTE", _RATIO),
    Method("bord", "Borderline-SMOTE", _ADDS, _OVER + "BorderlineSMOTE", _RATIO),
    Method("adasyn", "ADASYN", _ADDS, _OVER + "ADASYN", _RATIO),
    Method("stl", "SMOTE with Tomek links", _COMBINED, _OVER + "SMOTE", _RATIO, "tl"),
    Method("senn", "SMOTE with ENN", _COMBINED, _OVER + "SMOTE", _RATIO, "enn"),
]
METHODS = {method.name: method for method in _ALL}
DEFAULT_METHOD = "herding"


def find_method(name: str) -> Method:
    if method := METHODS.get(name.strip().lower()):
        return method
    raise ValueError(f"There is no method {name!r}. {suggest(name, METHODS)}")
