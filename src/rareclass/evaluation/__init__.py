"""Folds, metrics, calibration and thresholds."""
