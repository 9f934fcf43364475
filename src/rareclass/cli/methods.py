"""`rareclass methods`."""

from rareclass.study.methods import DEFAULT_METHOD, METHODS


def methods() -> None:
    """List the resampling methods."""
    from rareclass.cli.printing import print_table, say

    rows = [
        (name, method.title, method.effect, " ".join(f"--{option}" for option in method.options))
        for name, method in METHODS.items()
    ]
    print_table(["Name", "Method", "Effect", "Options"], rows)
    say(f"\nThe default is {DEFAULT_METHOD}.")
