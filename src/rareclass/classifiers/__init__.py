"""Classifiers that follow the scikit-learn interface."""
