"""A typed table as a matrix, for distances, trees or linear models."""
