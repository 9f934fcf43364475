"""How a comparison splits and tunes, and the names of what it measures."""

from dataclasses import dataclass

from rareclass._core.errors import suggest

METRICS = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "g_mean": "G-mean",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "mcc": "MCC",
    "brier": "Brier score",
}
DEFAULT_METRIC = "average_precision"
ENOUGH_HELD_OUT = 500  # rare rows, to place a threshold that is only being tried
BASELINES = {"none": "no resampling", "weights": "class weights", "threshold": "a tuned threshold"}


def find_metric(name: str) -> str:
    key = "_".join(name.lower().replace("-", " ").split())
    if key in METRICS:
        return key
    raise ValueError(f"There is no metric {name!r}. {suggest(name, METRICS)}")


def sign(metric: str) -> int:
    """What to multiply by so that higher is better."""
    return -1 if metric == "brier" else 1


@dataclass(frozen=True)
class Protocol:
    name: str
    methods: tuple[str, ...]
    classifiers: tuple[str, ...]
    outer: tuple[int, int]  # folds and repeats
    inner: tuple[int, int]
    repeats_if_scarce: int  # outer repeats where rare rows are few, and one split is mostly luck
    uses_paper_grids: bool = False
    #: Classifiers that are tried by default too, but only as they are.
    unaided: tuple[str, ...] = ()
    #: Whether it keeps copies together, and looks for repeated people and for periods.
    guards_splits: bool = False
    view: str | None = None  # for every classifier; by default, the one that suits each
    criterion: tuple[str, ...] | None = None  # tuned for their mean; by default, the user's metric


_PAPER_METHODS = "rbu rus aknn cc cnn enn iht ncl nm oss renn tl ros smote bord rbo stl senn"
_ALL = [
    Protocol(
        "quick",
        ("herding", "rbu", "rus", "smote"),
        ("logistic", "boosting"),
        (5, 1),
        (3, 1),
        2,
        unaided=("blend",),
        guards_splits=True,
    ),
    Protocol(
        "paper",
        tuple(_PAPER_METHODS.split()),
        ("cart", "knn", "nb", "svm"),
        (2, 5),
        (2, 3),
        repeats_if_scarce=5,
        uses_paper_grids=True,
        view="distances",
        criterion=("f1", "balanced_accuracy", "g_mean"),
    ),
]
PROTOCOLS = {protocol.name: protocol for protocol in _ALL}


def find_protocol(name: str) -> Protocol:
    if protocol := PROTOCOLS.get(name):
        return protocol
    raise ValueError(f"There is no protocol {name!r}. {suggest(name, PROTOCOLS)}")
