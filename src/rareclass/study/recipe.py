"""A pair that a comparison scored, as one estimator for the user's own table."""

from collections.abc import Sequence

from imblearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from rareclass.classifiers.resampled import ResampledClassifier
from rareclass.encoding import TableEncoder
from rareclass.study.data import Facts, remaining, without_columns
from rareclass.study.evaluate import threshold_metric
from rareclass.study.evidence import Pair
from rareclass.study.plan import Plan, build_classifier, build_sampler


def assemble(plan: Plan, pair: Pair, chosen: Sequence[int], datasets: list[Facts]) -> Pipeline:
    """With several data sets, it says nothing of any one's columns or labels."""
    method, classifier = plan.pair(*pair)
    only = datasets[0] if len(datasets) == 1 else None
    unused, categorical = (only.unused, only.categorical) if only else ([], [])
    if classifier.wants_table:
        first = FunctionTransformer(without_columns, kw_args={"columns": unused})
        in_table = remaining(categorical, unused, not only or only.is_frame)
    else:
        first, in_table = TableEncoder(ignore=unused or None, categorical=categorical or None), None
    smallest = min(min(each.counts.values()) for each in datasets)
    sampler = build_sampler(method, method.settings[chosen[1]], plan.seed, smallest, in_table)
    model = build_classifier(classifier, classifier.settings[chosen[0]], plan.seed, method)
    if method.baseline == "threshold":
        model = ResampledClassifier(
            model,
            metric=threshold_metric(plan.criterion),
            positive=only and only.positive,
            random_state=plan.seed,
        )
    steps = {"table": first, "sampler": sampler, "classifier": model}
    return Pipeline([(name, step) for name, step in steps.items() if step is not None])
