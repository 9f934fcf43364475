"""`rareclass methods`."""

from rareclass.study.classifiers import CLASSIFIERS
from rareclass.study.methods import DEFAULT_METHOD, METHODS
from rareclass.study.protocols import BASELINES


def methods() -> None:
    """List the resampling methods and the classifiers."""
    from rareclass.cli.printing import print_table, say

    rows = [
        (name, method.title, method.effect, " ".join(f"--{option}" for option in method.options))
        for name, method in METHODS.items()
    ]
    print_table(["Name", "Method", "Effect", "Options"], rows)
    say(f"\nThe default of resample is {DEFAULT_METHOD}. compare and classify also take these:\n")
    print_table(["Name", "Baseline"], list(BASELINES.items()))
    say("")
    print_table(["Name", "Classifier"], [(name, each.title) for name, each in CLASSIFIERS.items()])
