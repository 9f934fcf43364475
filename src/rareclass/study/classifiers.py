"""The registry of classifiers. Nothing heavy is imported until one is built."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from rareclass._core.errors import suggest


@dataclass(frozen=True)
class Classifier:
    name: str
    title: str
    path: str
    defaults: dict[str, Any] = field(default_factory=dict)

    def build(self) -> Any:
        return resolve_name(self.path)(**self.defaults)


_ALL = [
    Classifier("blend", "the blend", "rareclass:RareClassifier"),
    Classifier(
        "logistic",
        "logistic regression",
        "sklearn.linear_model:LogisticRegression",
        {"max_iter": 1000},
    ),
    # Without a penalty, leaves with a few rare rows blow up, and resampling seems to be the cure.
    Classifier(
        "boosting",
        "gradient boosting",
        "sklearn.ensemble:HistGradientBoostingClassifier",
        {"l2_regularization": 1.0},
    ),
    Classifier("forest", "a random forest", "sklearn.ensemble:RandomForestClassifier"),
    Classifier("ensemble", "the herding ensemble", "rareclass:HerdingEnsembleClassifier"),
    Classifier("irwm", "the random-walk classifier", "rareclass:RandomWalkClassifier"),
    Classifier("cart", "a decision tree", "sklearn.tree:DecisionTreeClassifier"),
    Classifier("knn", "nearest neighbours", "sklearn.neighbors:KNeighborsClassifier"),
    Classifier("nb", "naive Bayes", "sklearn.naive_bayes:GaussianNB"),
    Classifier("svm", "a support vector machine", "sklearn.svm:SVC"),
]
CLASSIFIERS = {classifier.name: classifier for classifier in _ALL}


def find_classifier(name: str) -> Classifier:
    if classifier := CLASSIFIERS.get(name.strip().lower()):
        return classifier
    raise ValueError(f"There is no classifier {name!r}. {suggest(name, CLASSIFIERS)}")
