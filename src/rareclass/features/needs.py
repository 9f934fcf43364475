"""What a classifier needs of its input."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    #: "distances", "linear", "trees" or "plain". Or no view: "typed" is for our own classifiers,
    #: and "given" for one that prepares the user's table in its own way.
    view: str
    takes_gaps: bool = False
    takes_sparse: bool = False
    #: The most levels that it should get in a column of pandas categories.
    most_levels: float = 0
    #: Its settings name columns, so each of the user's must keep its name and its place.
    names_columns: bool = False
    #: A setting has an entry for each column, so none may be added either.
    counts_columns: bool = False
    #: It refuses brackets and the like in names.
    plain_names: bool = False
