"""The base class of classifiers and regressors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from benchcore.component import Component
from benchcore.context import Context, FeatureType
from classifiers.steps import (
    CLASS_WEIGHTING,
    Step,
    Usage,
    define_component,
    describe_grid_search,
    describe_scaler,
    format_grid,
    format_list,
)


class Classifier(Component):
    """A factory of scikit-learn estimators, for classification and regression. Subclasses implement `estimator`.

    Example:
        class Forest(Classifier):
            '''A random forest.'''

            trees: int = 100
            grid = {"max_depth": [4, None]}

            def estimator(self, context):
                return RandomForestClassifier(self.trees)

    Use it as `--plugin forest.py --clf forest:trees=30`. Annotated attributes are parameters, as `Component`
    describes. The first line of the docstring appears in `bench list` and in the methods paragraph.

    Class attributes:
        grid: For each hyperparameter of the estimator, the values to compare on held-out training speakers.
        input_type: "vector" for an array with one row per clip, or "frames" for a `Frames` sequence.
        self_contained: If true, the estimator receives unscaled input with NaN for missing values, and `grid` is
            not used. The same holds if `input_type` is "frames".
        cost: The approximate duration of a fit relative to the SVM's. Long jobs are started first.
        libraries: The distributions whose versions are part of the cache key.
        needs_torch: If true, `context.device` and `context.precision` follow --device and --precision, and on a
            GPU the folds are fitted in threads of one process.
    """

    input_type: ClassVar[FeatureType] = "vector"
    grid: ClassVar[Mapping[str, Sequence[Any]]] = {}
    self_contained: ClassVar[bool] = False
    cost: ClassVar[float] = 1
    # In a run of more folds than this, --tuning-scope auto uses blocks. None unless the estimator has `fit_shared`.
    block_fold_threshold: ClassVar[int | None] = None
    reuses_inner_fits: ClassVar[bool] = False  # neighbouring folds are quicker in one job, through `job_memo`
    libraries: ClassVar[tuple[str, ...]] = ("scikit-learn",)

    def estimator(self, context: Context) -> Any:
        """Return an unfitted scikit-learn estimator for one target.

        By default, the estimator receives standardised columns without missing values, and an unset `random_state`
        is set to --seed. If its `fit` accepts `groups`, that holds each row's speaker. If it accepts `sample_weight`,
        the weights balance the classes.

        Args:
            context: The settings of the fit. `context.task` is "classification" or "regression".
        """
        raise NotImplementedError

    def estimate_memory(self, row_count: int, column_count: int) -> float:
        """Return the approximate peak bytes of a fit on input of this size, to limit the number of parallel jobs."""
        return 16 * row_count * column_count

    def build_model(self, context: Context) -> Any:
        """Return an unfitted model of all targets. By default it fits a copy of `estimator(context)` to each.

        The model has `fit(x, y, groups)`, `predict(x)` and `predict_logits(x)`. `y` has shape (clip_count,
        target_count), and holds class codes or ratings, with NaN where a clip is unrated.
        """
        from classifiers.estimators.tuned_estimator import TunedEstimator
        from classifiers.fitting.per_target import PerTarget

        estimator = self.estimator(context)
        if self._uses_tuned_estimator():
            estimator = TunedEstimator(estimator, self.grid, context)
        return PerTarget(estimator, context.task)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        """Yield the statements of the methods paragraph for this instance, as a cell uses it in `usage`.

        By default those are the docstring's first line, the parameters, and the scaling and tuning of `build_model`.
        """
        definition = define_component(self)
        if type(self).build_model is Classifier.build_model and self._uses_tuned_estimator():
            if grids := [format_grid(name, values) for name, values in self.grid.items()]:
                definition += f", with {format_list(grids)}"
            yield from describe_scaler(usage)
            yield from describe_grid_search(usage, self.grid.values(), "the first values")
        else:
            yield Step("estimator-scaling", "scaling and imputation were left to the estimator")
        yield Step("classifier", definition)
        if usage.is_class_weighted:
            yield CLASS_WEIGHTING

    def _uses_tuned_estimator(self) -> bool:
        """Whether `build_model` adds scaling, imputation and a search over `grid` to the estimator."""
        return self.input_type == "vector" and not self.self_contained
