"""Concatenation of corpora, and the decision whether a speaker id that they share denotes one person."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from bench.corpora.corpus import Corpus, SkippedClip
from bench.corpora.loaded import LoadedCorpus
from bench.corpora.readers.catalog import identify_published_corpus
from bench.corpora.speaker_ids import (
    collect_sexes,
    compute_id_keys,
    format_examples,
    have_conflicting_sex,
    pair_prefixed_ids,
)
from bench.corpora.vocabulary import replace_values, standardize_emotions

# Among unrelated people about half of the pairs differ in sex. One conflict may be a typing error.
MIN_CONFLICT_FRACTION = 0.25
MIN_CONFLICT_COUNT = 2
MIN_AGREEMENT_COUNT = 3
MIN_COPY_OVERLAP = 0.8


def combine_corpora(corpora: Sequence[LoadedCorpus], shared_ids: str) -> LoadedCorpus:
    """Return the concatenation of `corpora`, with a `corpus` column, and the corpus name as a prefix of each id.

    Corpora with the same speakers share one prefix for speaker ids. `shared_ids` is "same", "different", or "" to
    decide from the data; ids that then remain ambiguous are recorded in `speaker_errors`.
    """
    names = number_duplicates([corpus.name for corpus in corpora])
    prefixes = _choose_prefixes(corpora, names, shared_ids)
    if shared_ids == "same":
        _unify_prefixed_ids(corpora)
    tables = [_prefix_ids(*arguments) for arguments in zip(corpora, names, prefixes, strict=True)]
    combined = LoadedCorpus(
        " + ".join(names),
        pd.concat(tables, ignore_index=True).fillna(""),
        synthetic=any(corpus.synthetic for corpus in corpora),
        # Any other unit, such as a recording, is a weaker guarantee than the default.
        unit=next((corpus.unit for corpus in corpora if corpus.unit != Corpus.unit), Corpus.unit),
        may_have_clip_ids=any(corpus.may_have_clip_ids for corpus in corpora),
        members=corpora,
    )
    combined.ratings = pd.concat(map(_prefix_ratings, corpora, names, strict=True), ignore_index=True)
    for corpus, name, prefix in zip(corpora, names, prefixes, strict=True):
        combined.skipped += [SkippedClip(f"{name}/{entry.file}", entry.cause) for entry in corpus.skipped]
        combined.notes += [f"{name}: {note}" for note in corpus.notes]
        if renamed_labels := _list_renamed_emotions(corpus):
            combined.notes.append(f"{name}: labels are matched by their standard names: {', '.join(renamed_labels)}.")
        combined.speaker_errors += corpus.speaker_errors
        for column, values in corpus.kept_values.items():
            value_prefix = f"{prefix}/" if column == "speaker" else ""
            combined.kept_values[column] |= {value_prefix + value for value in values}
    for first, second in combinations(range(len(corpora)), 2):
        needs_check = not shared_ids and prefixes[first] != prefixes[second]
        if needs_check and (ambiguous_ids := list(pair_ambiguous_ids(corpora[first], corpora[second]))):
            combined.speaker_errors.append(
                f"{names[first]} and {names[second]} share {len(ambiguous_ids):,} speaker id(s): "
                f"{format_examples(ambiguous_ids)}. Add --shared-ids same if an id denotes one person in both, "
                "or --shared-ids different if the ids match by chance."
            )
    if len(set(prefixes)) > 1:
        combined.notes.append("Speakers of different corpora are taken to be different people.")
    else:
        combined.notes.append("A speaker id is taken to be the same person in every corpus.")
    return combined


def number_duplicates(names: Sequence[str]) -> list[str]:
    """Return `names`, with its position appended to each that occurs more than once."""
    return [name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, start=1)]


def _choose_prefixes(corpora: Sequence[Corpus], names: list[str], shared_ids: str) -> list[str]:
    """Return the prefix of each corpus's speaker ids: the name of the first corpus with the same speakers."""
    if shared_ids:
        return names if shared_ids == "different" else [names[0]] * len(names)
    populations = [corpus.speaker_namespace or corpus.name for corpus in corpora]
    return [names[populations.index(population)] for population in populations]


def _prefix_ids(corpus: LoadedCorpus, name: str, speaker_prefix: str) -> pd.DataFrame:
    table = corpus.table
    speakers = table["speaker"].mask(table["speaker"] != "", f"{speaker_prefix}/" + table["speaker"])
    table = table.assign(corpus=name, id=f"{name}/" + table["id"], speaker=speakers)
    if "emotion" in table:
        table["emotion"] = _standardize_labels(corpus)
    return table


def _prefix_ratings(corpus: Corpus, name: str) -> pd.DataFrame:
    ratings = corpus.ratings
    values = ratings["value"].mask(ratings["target"] == "emotion", standardize_emotions(ratings["value"]))
    return ratings.assign(id=f"{name}/" + ratings["id"], rater=f"{name}/" + ratings["rater"], value=values)


def _standardize_labels(corpus: LoadedCorpus) -> pd.Series:
    emotions = corpus.table["emotion"]
    return emotions.where(emotions.isin(corpus.kept_values["emotion"]), standardize_emotions(emotions))


def _list_renamed_emotions(corpus: LoadedCorpus) -> list[str]:
    if "emotion" not in corpus.table:
        return []
    pairs = set(zip(corpus.table["emotion"], _standardize_labels(corpus), strict=True))
    return [f"{original} as {standard}" for original, standard in sorted(pairs) if original != standard]


def pair_ambiguous_ids(first: LoadedCorpus, second: LoadedCorpus, is_certain: bool = False) -> dict[str, str]:
    """Map each speaker id that two corpora share to its spelling in `second`.

    Unless `is_certain`, there are none if there is evidence that the ids match by chance.
    """
    first_ids, second_ids = _get_speaker_ids(first), _get_speaker_ids(second)
    pairs = _pair_ids(first_ids, second_ids)
    if is_certain:
        return pairs
    conflicts = _compare_sexes(pairs, first, second)
    min_conflict_count = max(min(MIN_CONFLICT_COUNT, len(pairs)), MIN_CONFLICT_FRACTION * len(conflicts))
    if sum(conflicts) >= min_conflict_count:
        return {}
    first_title, second_title = _get_published_title(first), _get_published_title(second)
    if first_title == second_title:
        return pairs
    if first_title and second_title:
        return {}
    # Only a renamed copy has the people of a published corpus. Ids match by chance where both corpora count from 1.
    unpublished_ids = second_ids if first_title else first_ids
    counts_from_one = any(speaker.lstrip("0") == "1" for speaker in unpublished_ids)
    is_subset = len(pairs) >= len(unpublished_ids) and not counts_from_one
    has_same_ids = len(pairs) >= MIN_COPY_OVERLAP * max(len(first_ids), len(second_ids))
    has_same_sexes = len(conflicts) >= MIN_AGREEMENT_COUNT and not any(conflicts)
    return pairs if is_subset or has_same_ids or has_same_sexes else {}


def _pair_ids(first_ids: set[str], second_ids: set[str]) -> dict[str, str]:
    """Map each of `first_ids` to its spelling among `second_ids`."""
    second_by_key = {key: speaker for speaker in sorted(second_ids) for key in compute_id_keys(speaker)}
    pairs = {
        speaker: second_by_key[key]
        for speaker in sorted(first_ids)
        for key in sorted(compute_id_keys(speaker))
        if key in second_by_key
    }
    return pairs or _pair_by_number(first_ids, second_ids)


def _pair_by_number(first_ids: set[str], second_ids: set[str]) -> dict[str, str]:
    """Return pairs such as `P03` and `03` if they cover most ids of both corpora, or else none."""
    pairs = pair_prefixed_ids(first_ids, second_ids)
    min_pair_count = MIN_COPY_OVERLAP * max(len(first_ids), len(second_ids))
    return pairs if len(set(pairs.values())) >= min_pair_count else {}


def _unify_prefixed_ids(corpora: Sequence[LoadedCorpus]) -> None:
    """Replace ids such as `P03` with the `03` of an earlier corpus, or the reverse."""
    for first, second in combinations(corpora, 2):
        first_ids, second_ids = _get_speaker_ids(first), _get_speaker_ids(second)
        if first_ids.isdisjoint(second_ids) and (pairs := _pair_by_number(second_ids, first_ids)):
            second.table = second.table.assign(speaker=replace_values(second.table["speaker"], pairs))
            examples = format_examples([" = ".join(pair) for pair in pairs.items()])
            second.notes.append(f"These speaker ids are one person: {examples}.")


def _get_speaker_ids(corpus: Corpus) -> set[str]:
    return set(corpus.table["speaker"].unique()) - {""}


def _compare_sexes(pairs: dict[str, str], first: Corpus, second: Corpus) -> list[bool]:
    """Return whether the sexes conflict, for each pair of ids whose sex both corpora give."""
    first_sexes, second_sexes = collect_sexes(first.table), collect_sexes(second.table)
    return [
        have_conflicting_sex(first_sexes[first_id], second_sexes[second_id])
        for first_id, second_id in pairs.items()
        if first_id in first_sexes and second_id in second_sexes
    ]


def _get_published_title(corpus: LoadedCorpus) -> str:
    if title := identify_published_corpus(corpus.table["path"].tolist()):
        return title
    return corpus.name if corpus.is_published else ""
