"""Methods by name, for the command and for comparisons."""
