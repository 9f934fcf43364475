"""The work behind each command: from a `Table` to the library and back."""
