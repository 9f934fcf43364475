"""Classification for when the class that matters is rare."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use: scikit-learn and Numba are slow to import, and `--help` needs neither.
_HOMES = {
    "CellError": "_core.errors",
    "Comparison": "study.results",
    "Dataset": "study.data",
    "Diagnosis": "diagnosis",
    "Evaluation": "validation.result",
    "Finding": "evaluation.drift",
    "GuidedUndersampler": "samplers.guided",
    "HerdingEnsembleClassifier": "classifiers.herding_ensemble",
    "HerdingUndersampler": "samplers.herding",
    "LeftOutWarning": "_core.errors",
    "ModelFileError": "_core.errors",
    "RadialOversampler": "samplers.radial_over",
    "RadialUndersampler": "samplers.radial_under",
    "RandomWalkClassifier": "classifiers.random_walk",
    "RareClassifier": "model.classifier",
    "ResampledClassifier": "classifiers.resampled",
    "TableAdapter": "samplers.adapter",
    "TableEncoder": "features.encoder",
    "classify_file": "workflows.classifying",
    "compare": "study.comparing",
    "compare_files": "workflows.comparing",
    "diagnose": "diagnosis",
    "diagnose_file": "workflows.diagnosing",
    "evaluate": "validation.evaluating",
    "evaluate_file": "workflows.evaluating",
    "load": "model.trained",
    "minority_types": "diagnosis",
    "mutual_class_potential": "features.potential",
    "predict_file": "workflows.predicting",
    "train_file": "workflows.training",
    "TrainedModel": "model.trained",
    "resample_file": "workflows.resampling",
    "stored_scores": "study.store",
}
_SUBMODULES = ("datasets", "plots", "report", "stats", "tables")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from rareclass._core.errors import CellError as CellError
    from rareclass._core.errors import LeftOutWarning as LeftOutWarning
    from rareclass._core.errors import ModelFileError as ModelFileError
    from rareclass.classifiers.herding_ensemble import (
        HerdingEnsembleClassifier as HerdingEnsembleClassifier,
    )
    from rareclass.classifiers.random_walk import RandomWalkClassifier as RandomWalkClassifier
    from rareclass.classifiers.resampled import ResampledClassifier as ResampledClassifier
    from rareclass.diagnosis import Diagnosis as Diagnosis
    from rareclass.diagnosis import diagnose as diagnose
    from rareclass.diagnosis import minority_types as minority_types
    from rareclass.evaluation.drift import Finding as Finding
    from rareclass.features.encoder import TableEncoder as TableEncoder
    from rareclass.features.potential import mutual_class_potential as mutual_class_potential
    from rareclass.model.classifier import RareClassifier as RareClassifier
    from rareclass.model.trained import TrainedModel as TrainedModel
    from rareclass.model.trained import load as load
    from rareclass.samplers.adapter import TableAdapter as TableAdapter
    from rareclass.samplers.guided import GuidedUndersampler as GuidedUndersampler
    from rareclass.samplers.herding import HerdingUndersampler as HerdingUndersampler
    from rareclass.samplers.radial_over import RadialOversampler as RadialOversampler
    from rareclass.samplers.radial_under import RadialUndersampler as RadialUndersampler
    from rareclass.study.comparing import compare as compare
    from rareclass.study.data import Dataset as Dataset
    from rareclass.study.results import Comparison as Comparison
    from rareclass.study.store import stored_scores as stored_scores
    from rareclass.validation.evaluating import evaluate as evaluate
    from rareclass.validation.result import Evaluation as Evaluation
    from rareclass.workflows.classifying import classify_file as classify_file
    from rareclass.workflows.comparing import compare_files as compare_files
    from rareclass.workflows.diagnosing import diagnose_file as diagnose_file
    from rareclass.workflows.evaluating import evaluate_file as evaluate_file
    from rareclass.workflows.predicting import predict_file as predict_file
    from rareclass.workflows.resampling import resample_file as resample_file
    from rareclass.workflows.training import train_file as train_file


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
