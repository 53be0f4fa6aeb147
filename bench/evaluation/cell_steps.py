"""The steps that one cell ran, as its components describe them, for the run's record."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bench.audio.preprocessing import STEP_DESCRIPTIONS
from bench.audio.transforms.base import Transform
from bench.evaluation.config import FitConfig
from bench.evaluation.cross_validation import CellResult
from bench.evaluation.dataset import Dataset
from bench.evaluation.plan import ExperimentPlan
from bench.splitting.fold import Fold
from benchcore.context import Context
from classifiers.base import Classifier
from classifiers.steps import (
    SPEAKER_NORMALIZATION,
    Step,
    Usage,
    collect_steps,
    filter_tuning_steps,
    format_grid,
    format_list,
    split_spec,
)
from featuresets.base import Featureset
from featuresets.fusion import FRAME_FUSION
from featuresets.learned.encoders import Encoder
from featuresets.tuning.parameters import describe_candidates

RESAMPLING = Step(
    "training", "the estimator takes no weights, so each training group was resampled to the median number of clips"
)
CALIBRATION = Step(
    "training",
    "probabilities were calibrated in each fold by temperature scaling (Guo and others, 2017) on held-out training "
    "speakers, for equally frequent classes",
)
NO_CALIBRATION = Step(
    "training", "folds with too few training speakers to hold one out gave uncalibrated probabilities"
)
OFFSET_CALIBRATION = Step(
    "training",
    f"{CALIBRATION.text}; the predictions are of the mean logits of those inner models, each centred "
    "on its held-out speakers",
)


def describe_cell(result: CellResult, plan: ExperimentPlan, dataset: Dataset, folds: Sequence[Fold]) -> list[Step]:
    """Return the steps of a cell that was scored."""
    cell, context = result.cell, plan.config.context
    fit_infos = [fit_info for fold in result.folds for fit_info in fold.fit_info]
    clip_count = max(len(fold.train) for fold in folds) + sum(len(clips.table) for clips in dataset.auxiliary)
    usage = Usage(
        cell.clf,
        context.task,
        is_fused=len(cell.branches) > 1,
        is_stratified=context.stratify,
        steady_tuning=context.steady_tuning,
        is_block_tuned=any("block_tuned" in fit_info for fit_info in fit_infos),
        row_count=clip_count * (1 + len(plan.augmentations)),
        is_class_weighted=any(fit_info.get("class_weighted") for fit_info in fit_infos),
    )
    steps = list(_describe_branches(result, context, dataset))
    steps += filter_tuning_steps(collect_steps(cell.classifier, Classifier, usage), fit_infos)
    if usage.is_block_tuned:
        steps.append(_describe_blocks(result))
    if usage.is_fused and cell.classifier.input_type == "frames":
        steps.append(replace(FRAME_FUSION, name=cell.clf))
    if plan.config.normalizes_speakers:
        steps.append(SPEAKER_NORMALIZATION)
    steps += _describe_weights_and_calibration(result)
    if plan.augmentations:
        steps.append(_describe_augmentation(plan.augmentations))
    if dataset.auxiliary:
        steps.append(_describe_auxiliary_corpora(dataset, plan.config))
    return [*steps, *describe_preprocessing(plan.preprocessing)]


def describe_preprocessing(names: Sequence[str]) -> Iterator[Step]:
    """Yield one step for the `names` of --preprocess, if there are any."""
    if names:
        descriptions = format_list(STEP_DESCRIPTIONS[name] for name in names)
        yield Step("preprocessing", f"before feature extraction, every waveform was {descriptions}")


def _describe_blocks(result: CellResult) -> Step:
    fold_count = len(result.folds)
    block_tuned_count = sum("block_tuned" in fold.fit_info[0] for fold in result.folds)
    folds = "the folds" if block_tuned_count == fold_count else f"{block_tuned_count:,} of the {fold_count:,} folds"
    has_temperature = any(fold.probabilities is not None and not fold.has_offsets for fold in result.folds)
    shared = "scaler, hyperparameters and temperature" if has_temperature else "scaler and hyperparameters"
    return Step(
        "blocks",
        f"{folds} were grouped into blocks of every tenth fold, whose {shared} came from the speakers that no fold "
        "of the block tested; each fold's model was then fitted on all its training speakers",
        result.cell.clf,
    )


def _describe_weights_and_calibration(result: CellResult) -> Iterator[Step]:
    cell = result.cell
    fit_infos = [(cell.clf, fold.fit_info) for fold in result.folds]
    fit_infos += [(cell.branches[index].name, encoding.fit_info) for (_, index), encoding in result.encodings.items()]
    for name in dict.fromkeys(name for name, infos in fit_infos if any("resampled" in info for info in infos)):
        yield replace(RESAMPLING, name=name)
    if not all(fold.is_calibrated for fold in result.folds):
        yield NO_CALIBRATION
    if any(fold.probabilities is not None and fold.is_calibrated for fold in result.folds):
        yield OFFSET_CALIBRATION if any(fold.has_offsets for fold in result.folds) else CALIBRATION


def _describe_branches(result: CellResult, context: Context, dataset: Dataset) -> Iterator[Step]:
    cell = result.cell
    for index, (name, branch) in enumerate(zip(split_spec(cell.features), cell.branches, strict=True)):
        output_type = dataset.features[cell.sources[index].key].output_type
        usage = Usage(name, context.task, cell.get_input_type(branch), output_type, is_stratified=context.stratify)
        usage = replace(usage, steady_tuning=context.steady_tuning)
        if not branch.candidates:
            yield from collect_steps(branch.featureset, Featureset, usage)
        if branch.encoder:
            encodings = [result.encodings[fold_index, index] for fold_index in range(len(result.folds))]
            fit_infos = [fit_info for encoding in encodings for fit_info in encoding.fit_info]
            steps = [*describe_candidates(branch, usage), *collect_steps(branch.encoder, Encoder, usage)]
            yield from filter_tuning_steps(steps, fit_infos)


def _describe_augmentation(augmentations: Iterable[Transform]) -> Step:
    counts = Counter(augmentation.describe_copy() for augmentation in augmentations)
    copies = [f"a copy {text}" if count == 1 else f"{count} copies {text}" for text, count in counts.items()]
    return Step("augmentation", f"each training clip was augmented with {format_list(copies)}; no copy was tested")


def _describe_auxiliary_corpora(dataset: Dataset, config: FitConfig) -> Step:
    sizes = format_list(clips.format_size() for clips in dataset.auxiliary)
    scaled_values = "features and ratings" if config.context.task == "regression" else "features"
    weight = format_grid("weight", config.auxiliary_weights).replace("= ", "of ")
    if len(config.auxiliary_weights) > 1:
        weight += ", chosen in each fold on the tested corpus's held-out training speakers"
    return Step(
        "training",
        f"the classifier was also trained on {sizes}; each auxiliary corpus's {scaled_values} were given the mean and "
        f"standard deviation of the training speakers', and its clips a {weight}",
    )
