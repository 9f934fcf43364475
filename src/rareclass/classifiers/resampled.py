"""Resampling made safe: inside `fit`, with calibrated probabilities and a tuned threshold."""

from dataclasses import replace
from typing import Any, Self

from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rareclass._core.arrays import Floats
from rareclass._core.containers import count_rows
from rareclass._core.errors import LeftOutWarning, listed, warn
from rareclass._core.estimators import as_seed, seeded, within_own_n_jobs
from rareclass._core.inputs import read_input
from rareclass._core.labels import read_labels
from rareclass._core.parameters import check_count
from rareclass.classifiers.base import DecidingClassifier
from rareclass.classifiers.encoding import Encoding, Source, as_table
from rareclass.classifiers.inspecting import check_sampler, needs_numbers, needs_of, prepares_tables
from rareclass.classifiers.learner import Learner, split_params
from rareclass.classifiers.pipeline import Pipeline
from rareclass.classifiers.rows import Rows
from rareclass.evaluation.folds import Design, make_folds
from rareclass.features.encoder import TableEncoder
from rareclass.features.needs import Needs
from rareclass.features.reading import record_columns
from rareclass.features.views import PlainFeatures
from rareclass.samplers.base import TableSampler
from rareclass.schema import Role, TypedTable, type_table

_DWARFED = 10
_VIEWS = ("auto", "linear", "trees", "distances")


class ResampledClassifier(MetaEstimatorMixin, DecidingClassifier):
    """Fit a classifier on resampled rows, and undo the harm that this does to its probabilities.

    The sampler and the classifier are first cross-validated. Their held-out scores, on rows that
    were never resampled, set the calibration and the threshold.

    `predict` is not the largest probability. With two classes it is the positive one from
    `threshold_` up. With more, it is the class whose probability is largest relative to its rate.

    Parameters
    ----------
    estimator : classifier
        It gets the view of your table that suits it. One that is or holds a pipeline, or that is
        frozen, gets the table as it is.
    sampler : sampler, optional
        Any of rareclass's or imbalanced-learn's. Without one, rows are used as they are.
    metric : {"balanced_accuracy", "g_mean", "f1", "mcc"}, default="balanced_accuracy"
        What the threshold maximises.
    miss_cost, false_alarm_cost : float, optional
        If either is given, the threshold minimises the total cost instead. The other is then 1.
    recall, precision, flag_rate, threshold : float, optional
        One of these sets the threshold instead: to find this share of the positive rows, to be
        right for this share of the flagged ones, to flag this share of all rows, or directly. One
        that cannot be reached is refused, with the best that can.
    positive : label, optional
        The class to detect. By default, the rarer one.
    cv : int, splitter or list of (train, test), default=5
        A number is lowered if a class is too small for it.
    n_draws : int, default=4
        An undersampler that drops over half of the rows draws up to this many times in each fold,
        and the classifiers of all draws are averaged. With 1, there is a single final classifier.
    enough_held_out : int, optional
        Skip the remaining folds once this many rows of the rarest class have been held out, unless
        their classifiers would be averaged. It saves time on large tables.
    view : {"auto", "linear", "trees", "distances"}, default="auto"
        How the table is encoded for the classifier, as in `TableEncoder`. With "auto", a table of
        plain numbers goes through as it is.
    ignore, categorical
        As for `RadialUndersampler`. Those of the sampler hold for the classifier too.
    random_state : int or RandomState, optional
        For the folds, and for a sampler or classifier that has no seed of its own.

    Attributes
    ----------
    estimators_ : list
        The fitted classifiers that predictions come from.
    encoder_ : TableEncoder or None
        What turns a table into their input.
    schema_ : Schema
        Each column's role, unless the classifier gets the table as it is.
    classes_, class_prior_ : ndarray
        The labels, and their true rates.
    positive_ : label
    threshold_ : float or None
        On the positive class's probability. None with more than two classes.
    oof_probabilities_ : ndarray of shape (n_rows, n_classes)
        Each training row's probabilities from a classifier that was fitted without it, or NaN.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from rareclass import RadialUndersampler
    >>> X, y = make_classification(4000, weights=[0.97], flip_y=0, random_state=0)
    >>> model = ResampledClassifier(LogisticRegression(), RadialUndersampler(), random_state=0)
    >>> model.fit(X, y).predict_proba(X)[:, 1].mean().round(2)
    np.float64(0.03)
    """

    def __init__(
        self,
        estimator: Any,
        sampler: Any = None,
        *,
        metric: str = "balanced_accuracy",
        miss_cost: float | None = None,
        false_alarm_cost: float | None = None,
        recall: float | None = None,
        precision: float | None = None,
        flag_rate: float | None = None,
        threshold: float | None = None,
        positive: Any = None,
        cv: Any = 5,
        n_draws: int = 4,
        enough_held_out: int | None = None,
        view: str = "auto",
        ignore: Any = None,
        categorical: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.sampler = sampler
        self.metric = metric
        self.miss_cost = miss_cost
        self.false_alarm_cost = false_alarm_cost
        self.recall = recall
        self.precision = precision
        self.flag_rate = flag_rate
        self.threshold = threshold
        self.positive = positive
        self.cv = cv
        self.n_draws = n_draws
        self.enough_held_out = enough_held_out
        self.view = view
        self.ignore = ignore
        self.categorical = categorical
        self.random_state = random_state

    @within_own_n_jobs
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit. Weights follow their rows, and a new row takes its seed's.

        No fold splits one of the `groups`. With `time`, each fold fits on earlier rows only.
        `fit_params` go to the classifier, and an `eval_set` among them is encoded like X and y.
        """
        self._check_parameters()
        source, encoding = self._encode(X, fit_params)
        n_rows = count_rows(X if source.table is None else source.table)
        labels = read_labels(y, n_rows, indicators=False)
        self.goal.check(len(labels.classes))
        if self.sampler is not None and labels.counts.max() > _DWARFED * labels.counts.min():
            labels.refuse_stray_class("Resampling would be ruled by a stray label")
        by_row, params = split_params(fit_params, n_rows)
        design = replace(Design.read(n_rows, sample_weight, groups, time), others=by_row)
        seed, positive, sampler = as_seed(self.random_state), labels.positive(self.positive), None
        if self.sampler is not None:
            sampler = clone(self.sampler)
            if isinstance(sampler, TableSampler) and source.table is not None:
                sampler.set_params(ignore=None, categorical=None)  # the schema has them now
        learner = Learner(seeded(self.estimator, seed), encoding, params)
        folds = make_folds(labels, design, self.cv, 1, seed, tests_each_class=False)
        pipeline = Pipeline(learner, sampler, self.n_draws, seed, self.enough_held_out)
        model = pipeline.fit(Rows(source, labels, design), folds, self.goal, positive)
        self._model, self._encoding, self.oof_probabilities_ = model, encoding, model.held_out
        self.estimators_ = [each for models in model.by_fold for each in models]
        self.classes_, self.class_prior_ = labels.classes, model.prior
        self.positive_, self.threshold_ = labels.classes[positive], model.threshold
        return self

    @property
    def reads_free_text(self) -> bool:
        return getattr(self.estimator, "reads_free_text", False)

    def _check_parameters(self) -> None:
        check_count(self.n_draws, "n_draws")
        if self.enough_held_out is not None:
            check_count(self.enough_held_out, "enough_held_out")
        if self.view not in _VIEWS:
            raise ValueError(f"view must be one of {_VIEWS}, not {self.view!r}.")
        if self.sampler is not None:
            check_sampler(self.sampler)

    def _encode(self, X: Any, fit_params: dict[str, Any]) -> tuple[Source, Encoding]:
        sampler, self.encoder_ = self.sampler, None
        is_ours = isinstance(sampler, TableSampler)
        standardize = getattr(sampler, "standardize", True)
        if (needs := needs_of(self.estimator, 0, {})).view == "given":
            validate_data(self, X, skip_check_array=True)
            table = self._typed(as_table(X)) if is_ours and not sampler.is_blind else None
            source = Source(table, X, True, standardize)
            return source, Encoding.fit(source, needs, self.ignore)
        table = self._typed(X)
        record_columns(self, table.schema)
        needs = self._needs(table, fit_params, may_be_plain=table is not X)
        if needs.view == "plain" and not is_ours:
            standardize = False
        source = Source(table, None if table is X else X, False, standardize)
        encoding = Encoding.fit(source, needs)
        if encoding.view is not None and needs.view != "plain":
            self.encoder_ = TableEncoder.around(needs.view, encoding.view, table.schema)
        expected = [Role.CONSTANT, Role.IGNORED] + [Role.TEXT] * self.reads_free_text
        guessed = {
            name: why for name, why in table.schema.left_out().items() if why not in expected
        }
        if guessed and table is not X:
            warn(f"Left out of the model: {listed(guessed)}.", LeftOutWarning)
        return source, encoding

    def _typed(self, X: Any) -> TypedTable:
        if isinstance(X, TypedTable):
            return X
        source = read_input(X)
        ignore, categorical = (
            [
                at
                for each in (self, self.sampler)
                for at in source.positions(getattr(each, name, None), name)
            ]
            for name in ("ignore", "categorical")
        )
        return type_table(source, source.mask(ignore), source.mask(categorical))

    def _needs(self, table: TypedTable, fit_params: dict[str, Any], may_be_plain: bool) -> Needs:
        needs = needs_of(self.estimator, table.shape[1], fit_params)
        if self.view != "auto":
            return replace(needs, view=self.view)
        takes_gaps = needs.takes_gaps and not needs_numbers(self.sampler)
        suits = PlainFeatures.suits(table, replace(needs, takes_gaps=takes_gaps))
        is_plain = may_be_plain and needs.view != "typed" and suits
        return replace(needs, view="plain") if is_plain else needs

    @within_own_n_jobs
    def predict_proba(self, X: Any) -> Floats:
        """Probabilities at the true class rates, in the order of `classes_`."""
        check_is_fitted(self, "threshold_")
        return self._model.predict_proba(self._encode_new_rows(self._encoding, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        parts = [self.estimator, self.sampler]
        inner = [get_tags(each).input_tags for each in parts if hasattr(each, "__sklearn_tags__")]
        tags.input_tags.sparse = all(each.sparse for each in inner)
        tags.input_tags.positive_only = any(each.positive_only for each in inner)
        if prepares_tables(self.estimator):
            tags.input_tags.allow_nan = all(each.allow_nan for each in inner)
            tags.input_tags.string = inner[0].string
        return tags
