"""Sampling from a table that is read in batches. A sample never depends on the batches."""
