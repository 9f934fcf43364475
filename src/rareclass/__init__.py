"""Classification for when the class that matters is rare."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use: scikit-learn and Numba are slow to import, and `--help` needs neither.
_HOMES = {
    "CellError": "errors",
    "Comparison": "study.results",
    "Dataset": "study.data",
    "Diagnosis": "diagnosis",
    "HerdingEnsembleClassifier": "classifiers.herding_ensemble",
    "HerdingUndersampler": "samplers.herding",
    "LeftOutWarning": "errors",
    "RadialOversampler": "samplers.radial_over",
    "RadialUndersampler": "samplers.radial_under",
    "RandomWalkClassifier": "classifiers.random_walk",
    "ResampledClassifier": "classifiers.resampled",
    "TableAdapter": "samplers.adapter",
    "TableEncoder": "encoding",
    "classify_file": "files.classifying",
    "compare": "study.comparing",
    "compare_files": "files.comparing",
    "diagnose": "diagnosis",
    "diagnose_file": "files.diagnosing",
    "minority_types": "diagnosis",
    "mutual_class_potential": "potential",
    "resample_file": "files.resampling",
    "stored_scores": "study.store",
}
_SUBMODULES = ("datasets", "plots", "report", "stats", "tables")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from rareclass.classifiers.herding_ensemble import (
        HerdingEnsembleClassifier as HerdingEnsembleClassifier,
    )
    from rareclass.classifiers.random_walk import RandomWalkClassifier as RandomWalkClassifier
    from rareclass.classifiers.resampled import ResampledClassifier as ResampledClassifier
    from rareclass.diagnosis import Diagnosis as Diagnosis
    from rareclass.diagnosis import diagnose as diagnose
    from rareclass.diagnosis import minority_types as minority_types
    from rareclass.encoding import TableEncoder as TableEncoder
    from rareclass.errors import CellError as CellError
    from rareclass.errors import LeftOutWarning as LeftOutWarning
    from rareclass.files.classifying import classify_file as classify_file
    from rareclass.files.comparing import compare_files as compare_files
    from rareclass.files.diagnosing import diagnose_file as diagnose_file
    from rareclass.files.resampling import resample_file as resample_file
    from rareclass.potential import mutual_class_potential as mutual_class_potential
    from rareclass.samplers.adapter import TableAdapter as TableAdapter
    from rareclass.samplers.herding import HerdingUndersampler as HerdingUndersampler
    from rareclass.samplers.radial_over import RadialOversampler as RadialOversampler
    from rareclass.samplers.radial_under import RadialUndersampler as RadialUndersampler
    from rareclass.study.comparing import compare as compare
    from rareclass.study.data import Dataset as Dataset
    from rareclass.study.results import Comparison as Comparison
    from rareclass.study.store import stored_scores as stored_scores


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
