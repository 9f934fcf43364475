"""What is raised when a file cannot be read or written as asked."""


class TableError(ValueError):
    """A fault in a file, or in how it was asked for. The message is meant for the user."""


class UnreadableCell(Exception):
    """A fault in one cell, raised by code that knows the cell's text but not its line."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(text, problem)
        self.text = text
        self.problem = problem
