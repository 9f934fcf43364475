"""Scores judged against true labels, overall and by subgroup."""
