"""The audit's findings, as sentences. Each check gives at most one for each type of problem."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench.audit.analysis import AudioAnalysis
from bench.audit.rater_agreement import describe_agreement
from bench.audit.shortcuts import CLIPPED_FRACTION, COLUMN_PREFIX, Shortcut
from bench.corpora.corpus import Corpus
from bench.corpora.ratings import suggest_regression
from bench.corpora.speaker_ids import audit_speaker_ids
from bench.labels.targets import Target
from bench.scoring.formatting import HEADINGS, format_count, format_score

EXAMPLE_COUNT = 3
SHORTCUT_COUNT = 8
# A label is dominated if two of at least this many speakers have this fraction of its clips.
MIN_SPEAKER_COUNT = 6
DOMINANT_FRACTION = 0.8
CHECKS = (
    "shared audio, shortcuts, clips that hold only noise, similar speaker ids, clipping, labels that few speakers "
    "have, and a size other than the published one"
)


class Finding(NamedTuple):
    text: str
    affects_scores: bool = True


def audit_corpus(
    corpus: Corpus, clips: pd.DataFrame, analysis: AudioAnalysis, target: Target | None, shortcuts: Sequence[Shortcut]
) -> list[Finding]:
    """Return the findings on the usable `clips` of `corpus`. `target` is None if they have no usable labels."""
    texts = [*_check_shared_audio(clips, analysis, target), *audit_speaker_ids(clips)]
    if target and target.kind == "single-label" and (suggestion := suggest_regression(clips, target.columns[0])):
        texts.append(suggestion)
    elif target:
        texts += _check_shortcuts(shortcuts, target)
        texts += _check_label_distribution(clips[clips["speaker"] != ""], target)
    if target:
        texts += describe_agreement(corpus, target)
    if len(common_ids := clips["id"][analysis.common_audio_groups >= 0]):
        texts.append(
            f"Common audio, such as a prompt or a background, in {len(common_ids):,} of the clips: "
            f"{_join_examples(common_ids)}. It does not make them copies, and it is part of their features."
        )
    if analysis.is_noise.any():
        noise_ids = clips["id"][analysis.is_noise]
        texts.append(
            f"Only noise, and no speech, in {format_count(len(noise_ids), 'clip')}: {_join_examples(noise_ids)}."
        )
    if corpus.published_clip_count and len(corpus.table) != corpus.published_clip_count:
        texts.append(
            f"This copy has {len(corpus.table):,} clips, and the published corpus {corpus.published_clip_count:,}."
        )
    findings = [Finding(text) for text in texts]
    if len(clipped_ids := clips["id"][clips["audio_clipped"] > CLIPPED_FRACTION]):
        text = f"Clipping in {len(clipped_ids):,} of the clips: {_join_examples(clipped_ids)}."
        findings.append(Finding(text, affects_scores=False))
    return findings


def _check_shared_audio(clips: pd.DataFrame, analysis: AudioAnalysis, target: Target | None) -> Iterator[str]:
    pairs = analysis.shared_audio.list_pairs()
    if not len(pairs):
        return

    def are_equal(column: str) -> np.ndarray:
        return np.equal(*clips[column].factorize()[0][pairs.T])

    ids = clips["id"].to_numpy(object)[pairs]
    is_identical, is_same_speaker = are_equal("audio_digest"), are_equal("speaker")
    is_overlap = analysis.shared_audio.are_overlapping_segments(pairs) & ~is_identical
    relations = np.select([is_identical, is_overlap], [" = ", " overlaps "], " is a near-copy of ")
    examples = ids.min(axis=1) + relations.astype(object) + ids.max(axis=1)
    cases = [
        ("under different speakers", ~is_same_speaker, " No fold trains on audio that it tests."),
        ("within a speaker", is_same_speaker, " Each copy is scored."),
    ]
    if target and target.kind == "single-label":
        cases.append(("with different labels", ~are_equal(target.columns[0]) & ~is_overlap, ""))
    for case, is_selected, consequence in cases:
        if is_selected.any():
            adjective = "Identical" if is_identical[is_selected].all() else "Shared"
            yield f"{adjective} audio {case}: {_join_examples(examples[is_selected])}.{consequence}"


def _check_shortcuts(shortcuts: Sequence[Shortcut], target: Target) -> Iterator[str]:
    """Name each variable once, with the target that it predicts best. Columns come last, since there can be many."""
    ordered = sorted(shortcuts, key=lambda shortcut: shortcut.name.startswith(COLUMN_PREFIX))
    texts: dict[str, str] = {}
    for name, column, metric, score, chance, exceeds_chance in ordered:
        if exceeds_chance and name not in texts:
            scope = f" for {column}" if len(target.columns) > 1 else ""
            result = f"{HEADINGS[metric]} {format_score(metric, score)}{scope} (chance {format_score(metric, chance)})"
            texts[name] = f"{name} alone reaches {result}"
    if texts:
        yield (
            f"Shortcuts: {_join_first(list(texts.values()), SHORTCUT_COUNT)}. "
            "A cell that scores no higher may have learnt only the shortcut."
        )


def _check_label_distribution(clips: pd.DataFrame, target: Target) -> Iterator[str]:
    speaker_codes, speakers = clips["speaker"].factorize()
    if len(speakers) < 2:
        return
    # The clip count of each speaker, by a predicate such as "has sad".
    counts: dict[str, np.ndarray] = {}
    for column in target.columns:
        y = target.encode_labels(clips[column])
        rated_counts = np.bincount(speaker_codes, ~np.isnan(y))
        if np.count_nonzero(rated_counts) == 1:
            counts[f"is rated for {column}"] = rated_counts
            continue
        for code, name in enumerate(target.classes):
            label = name if target.kind == "single-label" else f"{column} = {name}"
            counts[f"has {label}"] = np.bincount(speaker_codes, y == code)
    exclusive, dominated = [], []
    for predicate, by_speaker in counts.items():
        top_count = np.sort(by_speaker)[-2:].sum()
        if np.count_nonzero(by_speaker) == 1:
            exclusive.append(f"speaker {speakers[by_speaker.argmax()]} {predicate}")
        elif len(speakers) >= MIN_SPEAKER_COUNT and top_count >= DOMINANT_FRACTION * by_speaker.sum() > 0:
            dominated.append(f"{top_count / by_speaker.sum():.0%} of {predicate.removeprefix('has ')}")
    if exclusive:
        yield f"Only {_join_examples(exclusive, '; only ')}. Such a label cannot be learnt when its speaker is tested."
    if dominated:
        yield f"Two speakers have {_join_examples(dominated)}. The score of such a label says little about others."
    if target.kind == "single-label":
        table = np.array(list(counts.values()))
        has_one_class = (np.count_nonzero(table, axis=0) == 1) & (table.sum(axis=0) > 1)
        if has_one_class.any():
            yield (
                f"Only one class from {has_one_class.sum():,} of {len(speakers):,} speakers: "
                f"{_join_examples(speakers[has_one_class])}. --normalize speaker would erase that class."
            )


def _join_examples(names: Iterable[str], separator: str = "; ") -> str:
    return _join_first(sorted(names), EXAMPLE_COUNT, separator)


def _join_first(texts: Sequence[str], count: int, separator: str = "; ") -> str:
    remainder = f"; and {len(texts) - count:,} more" if len(texts) > count else ""
    return separator.join(texts[:count]) + remainder
