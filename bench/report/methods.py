"""The methods paragraph, generated from the record of a run."""

from collections.abc import Iterable, Iterator

from bench.labels.targets import SingleLabel
from bench.report.analysis.gaps import describe_gaps
from bench.report.analysis.importance import describe_importance
from bench.report.analysis.matrix import describe_matrix
from bench.report.analysis.raters import describe_raters
from bench.report.analysis.seeds import format_seeds
from bench.report.conditions import describe_conditions
from bench.report.protocol_text import describe_folds, format_corpus_name, format_corpus_size
from bench.report.screening_text import describe_aggregation, describe_screening
from bench.report.stored_steps import describe_steps
from bench.report.uncertainty import describe_statistics
from bench.report.variants.summary import describe_variants
from bench.scoring.formatting import format_count
from bench.scoring.scored_run import ScoredRun
from bench.splitting.protocol import Protocol
from classifiers.steps import format_list

CITED_PACKAGES = (
    "serbench",
    "opensmile",
    "praat-parselmouth",
    "librosa",
    "scikit-learn",
    "xgboost",
    "xgboost-cpu",
    "torch",
    "transformers",
)


def describe_methods(results: ScoredRun) -> str:
    """Return the methods paragraph as plain text."""
    sentences = [
        _describe_data(results),
        describe_raters(results),
        _describe_splitting(results),
        describe_matrix(results),
        *_describe_cells(results),
        *describe_steps(results),
        describe_aggregation(results),
        *describe_statistics(results),
        *describe_screening(results),
        *describe_conditions(results),
        *describe_importance(results),
        describe_gaps(results),
        *describe_variants(results),
        _describe_software(results),
    ]
    return " ".join(filter(None, sentences))


def _describe_data(results: ScoredRun) -> str:
    target = results.target
    if isinstance(target, SingleLabel):
        labels = f"the classes {_format_unique_names(target.classes)}"
    else:
        labels = f"ratings of {_format_unique_names(target.columns)}"
    return f"We used {format_corpus_size(results)} from {format_corpus_name(results)}, with {labels}."


def _describe_splitting(results: ScoredRun) -> str:
    record, experiment = results.record, results.experiment
    if experiment.model:
        overlap = f"no {record.unit} was also in its training set"
        if record.speaker_dependent:
            overlap = "speakers could be in its training set too, so the scores may be speaker-dependent"
        return f"A saved model was tested on all of them without refitting; {overlap}."
    protocol = describe_folds(results)
    if not protocol.endswith("folds"):
        protocol += f", in {format_count(len(record.folds), 'fold')}"
    if experiment.stratify == "auto" and Protocol.from_text(experiment.protocol).kind in ("kfold", "holdout"):
        protocol += ", stratified by the target"
    if record.speaker_dependent:
        overlap = "speakers could be on both sides, so the scores are speaker-dependent"
    else:
        overlap = f"no {record.unit} was in both training and test"
    return f"The protocol was {protocol}; {overlap}."


def _describe_cells(results: ScoredRun) -> Iterator[str]:
    feature_names = _format_unique_names(features for features, _ in results.cells)
    classifier_names = _format_unique_names(classifier for _, classifier in results.cells)
    yield f"We evaluated the features {feature_names} with {classifier_names}."
    if results.record.varied:
        yield f"The rows differ in {_format_unique_names(results.record.varied)}, as their names say."


def _describe_software(results: ScoredRun) -> str:
    record = results.record
    software = [f"{name} {record.versions[name]}" for name in CITED_PACKAGES if name in record.versions]
    software += [f"{name} at revision {revision[:8]}" for name, revision in record.models.items()]
    seed = "" if "seed" in record.varied else f", with the {format_seeds(results)}"
    return f"The software was {_format_unique_names(software)}, on {record.device.upper()} in {record.precision}{seed}."


def _format_unique_names(names: Iterable[str]) -> str:
    return format_list(dict.fromkeys(names))
