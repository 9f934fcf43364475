"""Any table to the points that distances use."""

from rareclass._features.encoder import Encoder

__all__ = ["Encoder"]
