"""The classifiers that take one vector per clip."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Annotated, Any

from msgspec import Meta

from benchcore.component import Count, Fraction, Positive, declare_parameter
from benchcore.context import Context
from classifiers.base import Classifier
from classifiers.constants import KERNEL_RIDGE_PRIOR, KERNEL_RIDGE_TUNING_ROWS, NYSTROEM_LANDMARKS
from classifiers.steps import (
    NO_SCALING,
    Step,
    Usage,
    collect_steps,
    describe_class_weights,
    describe_fallback,
    describe_grid_search,
    describe_scaler,
    format_grid,
    format_inner_validation,
    format_layers,
    format_tuning_scope,
    split_spec,
)

NEAREST_TO_ONE = "the values nearest 1"
MANY_FOLDS = 30


class SelfContainedClassifier(Classifier):
    """A classifier whose estimator scales its own input and tunes its own hyperparameters."""

    self_contained = True


class Svm(SelfContainedClassifier):
    """A support vector machine with an RBF kernel."""

    block_fold_threshold = MANY_FOLDS
    reuses_inner_fits = True
    C: tuple[Positive, ...] = declare_parameter(
        (0.1, 1.0, 10.0, 100.0), "penalties to try on held-out training speakers"
    )
    gamma: tuple[Positive, ...] = declare_parameter((0.25, 1.0, 4.0), "kernel widths to try, times 1/columns")
    exact: Count = declare_parameter(10_000, "maximum training clips for an exact kernel; above, it is approximated")

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.nystroem import ApproximateSvm
        from classifiers.estimators.svm import TunedSvm

        cls = TunedSvm if context.row_count <= self.exact else ApproximateSvm
        return cls(self.C, self.gamma, context)

    def uses_seed(self, row_count: int) -> bool:
        return type(self) is not Svm or row_count > self.exact  # a subclass may have another estimator

    def estimate_memory(self, row_count: int, column_count: int) -> float:
        return super().estimate_memory(row_count, column_count) + _estimate_kernel_bytes(row_count, self.exact)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        model = "A support vector machine" if usage.task == "classification" else "Support vector regression"
        grid = f"{format_grid('C', self.C)} and {format_grid('gamma', self.gamma)} divided by the number of features"
        yield Step("classifier", f"{model} with an RBF kernel, {grid}")
        yield from describe_scaler(usage)
        yield from describe_class_weights(usage)
        yield from describe_grid_search(usage, [self.C, self.gamma], NEAREST_TO_ONE)
        yield from _describe_approximation(usage, self.exact)


class Ridge(SelfContainedClassifier):
    """Ridge regression, which suits very wide vectors."""

    cost = 0.5
    block_fold_threshold = MANY_FOLDS
    alpha: tuple[Positive, ...] = declare_parameter(
        (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0), "penalties to try, times columns"
    )

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.ridge import TunedRidge

        return TunedRidge(self.alpha, context)

    def uses_seed(self, row_count: int) -> bool:
        return type(self) is not Ridge

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        model = "Ridge regression on ±1 class codes" if usage.task == "classification" else "Ridge regression"
        yield Step("classifier", f"{model}, with {format_grid('alpha', self.alpha)} times the number of features")
        yield from describe_scaler(usage)
        yield from describe_class_weights(usage)
        yield from describe_grid_search(usage, [self.alpha], NEAREST_TO_ONE)
        if usage.steady_tuning and usage.task == "classification" and len(self.alpha) > 1:
            yield _describe_steady_tuning(1)


class KernelRidge(SelfContainedClassifier):
    """Kernel ridge regression (a least-squares SVM) with an RBF kernel, which is quick to tune."""

    cost = 0.5
    block_fold_threshold = 10  # as soon as blocks save work, since its scores hardly depend on alpha
    alpha: tuple[Positive, ...] = declare_parameter((0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0), "penalties to try")
    gamma: tuple[Positive, ...] = declare_parameter((0.5,), "kernel widths to try, times 1/columns")
    exact: Count = declare_parameter(10_000, "maximum training clips for an exact kernel; above, it is approximated")

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.kernel_ridge import TunedKernelRidge

        if context.row_count <= self.exact:
            return TunedKernelRidge(self.alpha, self.gamma, context)
        from classifiers.estimators.nystroem import ApproximateSvm, convert_penalty  # imports most of scikit-learn

        return ApproximateSvm(tuple(sorted(map(convert_penalty, self.alpha))), self.gamma, context)

    def uses_seed(self, row_count: int) -> bool:
        return type(self) is not KernelRidge or row_count > min(self.exact, KERNEL_RIDGE_TUNING_ROWS)

    def estimate_memory(self, row_count: int, column_count: int) -> float:
        return super().estimate_memory(row_count, column_count) + _estimate_kernel_bytes(row_count, self.exact)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        codes = " on ±1 class codes" if usage.task == "classification" else ""
        grid = f"{format_grid('alpha', self.alpha)} and {format_grid('gamma', self.gamma)}"
        yield Step(
            "classifier", f"Kernel ridge regression{codes} with an RBF kernel, {grid} divided by the number of features"
        )
        yield from describe_scaler(usage)
        yield from describe_class_weights(usage)
        yield from _describe_approximation(usage, self.exact)
        if usage.row_count > self.exact:
            yield from describe_grid_search(usage, [self.alpha, self.gamma], NEAREST_TO_ONE)
        elif len(self.alpha) * len(self.gamma) > 1:
            validation = f"{format_tuning_scope(usage)} by holding out each training speaker in turn"
            if usage.row_count > KERNEL_RIDGE_TUNING_ROWS:
                validation += f", in a random third of the clips or at least {KERNEL_RIDGE_TUNING_ROWS:,}"
            yield Step("tuning", f"the hyperparameters were chosen {validation} (An and others, 2007)")
            yield describe_fallback(NEAREST_TO_ONE)
            if usage.steady_tuning and usage.task == "classification":
                yield _describe_steady_tuning(KERNEL_RIDGE_PRIOR)


class Xgboost(SelfContainedClassifier):
    """Gradient-boosted trees (Chen and Guestrin, 2016)."""

    cost = 5
    libraries = ("scikit-learn", "xgboost", "xgboost-cpu")
    trees: Count = declare_parameter(150, "boosting rounds")
    depth: Count = declare_parameter(3, "depth of a tree")
    rate: Fraction = declare_parameter(0.2, "learning rate")
    bins: Annotated[int, Meta(ge=2)] = declare_parameter(16, "histogram bins per column")
    columns: Count = declare_parameter(128, "columns sampled for each tree")
    rows: Fraction = declare_parameter(0.7, "fraction of clips sampled for each tree")

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.boosting import BoostingEstimator

        return BoostingEstimator(self.trees, self.depth, self.rate, self.bins, self.columns, self.rows, context)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        yield Step(
            "classifier",
            f"XGBoost (Chen and Guestrin, 2016) with {self.trees:,} rounds, a depth of {self.depth}, "
            f"a learning rate of {self.rate:g} and {self.bins} bins; each tree sampled "
            f"{100 * self.rows:g}% of the rows and half of the features, at most {self.columns:,}",
        )
        yield NO_SCALING
        if usage.is_fused:
            yield Step("fusion", "featuresets joined by + were concatenated, with equal total sampling weights")
        yield from describe_class_weights(usage)


class Mlp(SelfContainedClassifier):
    """scikit-learn's multi-layer perceptron."""

    cost = 3
    sizes: tuple[Count, ...] = declare_parameter((256,), "widths of the hidden layers")
    alpha: Positive = declare_parameter(0.1, "L2 penalty")
    epochs: Count = declare_parameter(200, "maximum passes over the training clips")

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.mlp import MlpEstimator

        return MlpEstimator(self.sizes, self.alpha, self.epochs, context)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        yield Step(
            "classifier",
            f"A multi-layer perceptron with {format_layers(self.sizes, 'hidden')}, "
            f"an L2 penalty of {self.alpha:g} and at most {self.epochs:,} epochs",
        )
        yield from describe_scaler(usage)
        yield from describe_class_weights(usage)


class Random(SelfContainedClassifier):
    """Chance: a fair draw among the training classes, or among the training values."""

    cost = 0.05

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.random_baseline import RandomBaseline

        return RandomBaseline(context)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        population = "classes" if usage.task == "classification" else "values"
        yield Step("classifier", f"A uniform draw among the training {population}, which ignores the features")
        yield NO_SCALING


class FusedClassifier(SelfContainedClassifier):
    """Several classifiers' scores, summed with weights that are fitted on held-out training speakers."""

    cost = 10
    members: tuple[Classifier, ...]
    late: tuple[bool, ...]  # for each member, whether it is fitted to each fused featureset separately

    def estimator(self, context: Context) -> Any:
        from classifiers.estimators.stacking import ScoreSum

        models, spans = [], []
        for member, is_late in zip(self.members, self.late, strict=True):
            if is_late:
                member_spans = list(pairwise([0, *accumulate(context.block_widths)]))
                member_context = replace(context, block_widths=())
            else:
                member_spans = [(0, sum(context.block_widths))]
                member_context = context
            models += [member.build_model(member_context) for _ in member_spans]
            spans += member_spans
        return ScoreSum(models, spans, context.task, context.stratify)

    def uses_seed(self, row_count: int) -> bool:
        return any(member.uses_seed(row_count) for member in self.members)

    def describe_steps(self, usage: Usage) -> Iterator[Step]:
        for name, member, is_late in zip(split_spec(usage.name), self.members, self.late, strict=True):
            member_usage = replace(usage, name=name, is_fused=usage.is_fused and not is_late)
            yield from collect_steps(member, Classifier, member_usage)
            if is_late and usage.is_fused:
                yield Step("fusion", "each featureset joined by + had a classifier of its own", name)
        if len(self.members) > 1 or usage.is_fused:
            validation = format_inner_validation(usage)
            yield Step("tuning", f"the classifiers' outputs were summed with weights fitted {validation}")
            yield describe_fallback("the mean of the classifiers' outputs")


def _estimate_kernel_bytes(row_count: int, max_exact_rows: int) -> float:
    return 12 * row_count**2 if row_count <= max_exact_rows else 12_000 * row_count + 5e8


def _describe_approximation(usage: Usage, max_exact_rows: int) -> Iterator[Step]:
    if usage.row_count > max_exact_rows:
        yield Step(
            "training",
            f"folds of more than {max_exact_rows:,} training clips used a least-squares SVM "
            f"on a Nyström kernel of at most {NYSTROEM_LANDMARKS:,} landmarks",
        )


def _describe_steady_tuning(prior_alpha: float) -> Step:
    criterion = "the correlation of the outputs with the class codes"
    return Step("tuning", f"alpha maximised {criterion}, with a prior at {prior_alpha:g}")
