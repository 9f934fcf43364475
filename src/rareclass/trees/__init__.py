"""Fitted trees as plain arrays, which score rows that have been put in bins."""
