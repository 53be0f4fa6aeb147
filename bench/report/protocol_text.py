"""The title and the protocol section of a run, as plain text that each output format escapes."""

from collections.abc import Iterator

from bench.labels.targets import MultiLabel, SingleLabel
from bench.report.analysis.seeds import format_seeds
from bench.report.screening_text import describe_aggregation
from bench.report.stored_steps import get_step_names
from bench.scoring.compared_cells import CellName, format_cell_name
from bench.scoring.formatting import format_count
from bench.scoring.scored_run import ScoredRun
from bench.splitting.protocol import Protocol
from classifiers.steps import Topic, format_list

METRIC_LEGENDS = {
    "single-label": "In percent. WR, WP and WF1 are recall (accuracy), precision and F1 weighted by class size; "
    "UAR, UP and UF1 are their unweighted means over classes.",
    "multi-label": "In percent. UAR is the mean recall of both values, F1 is that of the positive value, and overall "
    "is the mean over targets.",
    "regression": "CCC is the concordance correlation, MAE the mean absolute error, and overall the mean over targets.",
}
SCALING_DESCRIPTIONS: dict[Topic, str] = {
    "scaling": "by the training speakers' statistics",
    "no-scaling": "none",
    "estimator-scaling": "left to the estimator",
}
AGGREGATION_DESCRIPTIONS = {
    "cross": "the mean over the directions",
    "matrix": "the mean off the diagonal of the matrix",
}
MAX_LISTED_SKIPPED_CLIPS = 10


def format_title(results: ScoredRun) -> str:
    """Return the corpus and the protocol, with the conditions under which the scores are not comparable."""
    record = results.record
    title = format_corpus_name(results)
    if record.class_set:
        title += f", {record.class_set}"
    title += f": {describe_folds(results)}"
    if results.experiment.aggregate:
        title += f", scored by {results.experiment.aggregate}"
    if record.speaker_dependent:
        title += ", speaker-dependent"
    if is_normalized_by_speaker(results):
        title += ", normalised by speaker"
    if results.experiment.auxiliary_corpus and "auxiliary_corpus" not in record.varied:
        title += ", with auxiliary training data"
    return title


def is_normalized_by_speaker(results: ScoredRun) -> bool:
    """Return whether every cell used `--normalize speaker`. Joined runs may differ in it."""
    return results.experiment.normalize == "speaker" and "normalize" not in results.record.varied


def format_corpus_name(results: ScoredRun) -> str:
    """Return the name of the corpus, followed by its `--where` filters and whether it is synthetic."""
    record = results.record
    qualifiers = ["synthetic speech"] if record.synthetic else []
    qualifiers += results.experiment.where
    return f"{record.corpus} ({', '.join(qualifiers)})" if qualifiers else record.corpus


def format_corpus_size(results: ScoredRun) -> str:
    """Return a phrase such as "60 clips by 5 speakers"."""
    speaker_count = results.clips["speaker"].nunique()
    return f"{format_count(len(results.clips), 'clip')} by {format_count(speaker_count, results.record.unit)}"


def describe_folds(results: ScoredRun) -> str:
    """Return the protocol as a phrase, such as "leave one speaker out"."""
    if results.experiment.model:
        return "test of a saved model"
    tested_fraction = f"{results.tested_speaker_count:,} of {results.clips['speaker'].nunique():,}"
    description = Protocol.from_text(results.experiment.protocol).format_description(tested_fraction)
    return description.replace("speaker", results.record.unit)


def describe_protocol(results: ScoredRun) -> Iterator[tuple[str, str]]:
    """Yield the lines of the protocol section, as (topic, text)."""
    record, experiment = results.record, results.experiment
    aggregation = AGGREGATION_DESCRIPTIONS.get(results.protocol_kind, "all folds' predictions pooled")
    if experiment.model:
        yield "Scores", f"of all clips, without refitting. {METRIC_LEGENDS[record.kind]}"
    else:
        yield "Scores", f"{aggregation}. {METRIC_LEGENDS[record.kind]} By fold: mean ± deviation."
    yield "Corpus", _describe_corpus(results)
    yield _describe_labels(results)
    if experiment.aggregate:
        yield "Groups", describe_aggregation(results)
    overlap = "speakers can be on both sides" if record.speaker_dependent else f"no {record.unit} is on both sides"
    if not experiment.model:
        yield "Folds", f"{len(record.folds)}; {overlap}; {format_seeds(results)}."
    if results.cells and (not experiment.model or is_normalized_by_speaker(results)):
        yield "Normalisation", _describe_normalization(results)
    if experiment.preprocess and "preprocess" not in record.varied:
        yield "Preprocessing", f"{', '.join(experiment.preprocess)}; in training and test alike."
    if experiment.augment and "augment" not in record.varied:
        yield "Augmentation", f"{', '.join(experiment.augment)}; the copies are only trained on."
    if tuning := _describe_tuning(results):
        yield "Tuning", tuning
    for cell, method in _find_kernel_approximations(results).items():
        yield "Approximation", f"{format_cell_name(cell)} had too many clips for an exact kernel, and is {method}."
    for clip in record.skipped[:MAX_LISTED_SKIPPED_CLIPS]:
        yield "Skipped", f"{clip.file}: {clip.cause.rstrip('.')}."
    if len(record.skipped) > MAX_LISTED_SKIPPED_CLIPS:
        yield "Skipped", f"{len(record.skipped) - MAX_LISTED_SKIPPED_CLIPS:,} more, named in run.json."
    for finding in record.audit:
        yield "Audit", finding
    for note in record.notes:
        yield "Note", note
    for cell, cause in results.failures.items():
        yield "Failed", f"{format_cell_name(cell)}: {cause}"


def _describe_corpus(results: ScoredRun) -> str:
    record = results.record
    text = f"{format_corpus_size(results)}; {len(record.skipped):,} skipped"
    if record.unlabelled:
        text += f"; {record.unlabelled:,} more have no label among those used"
    return f"{text}."


def _describe_labels(results: ScoredRun) -> tuple[str, str]:
    clips, target, suffix = results.clips, results.target, "."
    if results.experiment.aggregate:
        # A group's unrated clips are empty, so its maximum is its label.
        clips = clips.groupby(results.group_by_id.to_numpy())[list(target.columns)].max()
        suffix = ", counted in groups."
    if isinstance(target, SingleLabel):
        class_counts = clips[target.columns[0]].value_counts()
        return "Classes", ", ".join(f"{name} {class_counts.get(name, 0):,}" for name in target.classes) + suffix
    descriptions = []
    for name in target.columns:
        counts = f"{(clips[name] != '').sum():,} rated"
        if isinstance(target, MultiLabel):
            counts = f"{(clips[name] == '1').sum():,} positive of {counts}"
        descriptions.append(f"{name} ({counts})")
    return "Targets", ", ".join(descriptions) + suffix


def _describe_normalization(results: ScoredRun) -> str:
    speaker_text = "by each speaker's own statistics, which uses the test speaker's unlabelled audio."
    if is_normalized_by_speaker(results):
        return speaker_text
    names_by_description = {}
    for topic, description in SCALING_DESCRIPTIONS.items():
        if names := get_step_names(results, topic):
            names_by_description[description] = names
    if len(names_by_description) == 1:
        clauses = list(names_by_description)
    else:
        clauses = [f"{description} for {format_list(names)}" for description, names in names_by_description.items()]
    train_text = "; ".join(clauses) + "."
    if "normalize" in results.record.varied:
        return f"normalize=train: {train_text} normalize=speaker: {speaker_text}"
    return train_text


def _describe_tuning(results: ScoredRun) -> str:
    sentences = []
    if names := get_step_names(results, "tuning"):
        sentences.append(f"{', '.join(names)} inside each fold, on held-out training speakers.")
    if names := get_step_names(results, "blocks"):
        sentences.append(f"For {', '.join(names)}, folds share a search, on speakers whom none of them tests.")
    if names := get_step_names(results, "no-tuning"):
        sentences.append(
            f"Default settings for {', '.join(names)} in folds with too few training speakers to hold one out."
        )
    return " ".join(sentences)


def _find_kernel_approximations(results: ScoredRun) -> dict[CellName, str]:
    """Return the approximation method of each cell that used one in any fold."""
    return {
        (cell.features, cell.classifier): fit_info["approximation"]
        for cell in results.record.cells
        for fit_infos in cell.chosen.values()
        for fit_info in fit_infos
        if "approximation" in fit_info
    }
