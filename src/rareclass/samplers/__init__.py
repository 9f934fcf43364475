"""Samplers that follow the imbalanced-learn interface."""
