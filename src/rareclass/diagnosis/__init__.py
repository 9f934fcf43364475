"""How hard a table's rare class is to learn, and what to put right before trying."""

from rareclass.diagnosis.examining import diagnose
from rareclass.diagnosis.result import Diagnosis
from rareclass.diagnosis.types import TYPES, minority_types

__all__ = ["TYPES", "Diagnosis", "diagnose", "minority_types"]
