"""Loading of --corpus: read each source, clean its speaker and sex columns, apply --where, and concatenate."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench.corpora.combining import combine_corpora
from bench.corpora.corpus import Corpus, SkippedClip, find_column
from bench.corpora.file_index import FileIndex
from bench.corpora.loaded import LoadedCorpus, resolve_kept_values, select_values
from bench.corpora.manifests.columns import ROLES
from bench.corpora.manifests.paths import resolve_source
from bench.corpora.missing_values import is_missing
from bench.corpora.raters.layouts import collect_ratings
from bench.corpora.raters.merging import merge_raters
from bench.corpora.readers.annotations.base import MissingTierError
from bench.corpora.readers.base import ReaderOptions
from bench.corpora.readers.catalog import (
    FILE_READERS,
    PUBLISHED,
    READERS,
    detect_file_reader,
    detect_listing,
    detect_reader,
)
from bench.corpora.readers.demo import read_demo
from bench.corpora.readers.filename_reader import add_pattern_fields, read_pattern
from bench.corpora.readers.manifest import read_manifest
from bench.corpora.readers.patterns import compile_pattern
from bench.corpora.readers.toolkits.base import ToolkitReader
from bench.corpora.speaker_sheet import join_speaker_sheet
from bench.corpora.speakers import check_clip_ids, check_similar_ids, clear_missing_speakers, merge_speaker_spellings
from bench.corpora.vocabulary import SEXES, compute_value_key, unify_spellings
from bench.experiment.conflicts import InapplicableOptionError
from bench.experiment.schema import Experiment
from bench.storage.cache import Cache
from benchcore.errors import InputError, create_unknown_name_error
from benchcore.spec import parse_spec

LIST_OPTIONS = {"pattern", "column", "audio_root"}  # they apply to any list of clips


def load_corpus(experiment: Experiment, cache: Cache) -> LoadedCorpus:
    """Return all corpora of `experiment` as one. `cache` stores the demo corpus's audio. Raises InputError."""
    columns = _parse_pairs(experiment.column, "--column", "speaker=Actor")
    corpora = _read_corpora(experiment, columns, cache)
    where = _parse_pairs(experiment.where, "--where", "kind=improvised")
    if raters := where.pop("rater", ""):
        for corpus in corpora:
            _select_rows(corpus, "rater", raters, "ratings")
    collect_ratings(corpora, experiment)
    if experiment.speakers:
        join_speaker_sheet(corpora, experiment, columns)
    if experiment.keep:
        resolve_kept_values(list(map(_append_ratings, corpora)), experiment.keep)
    merge_similar = experiment.similar_ids == "same"
    for corpus in corpora:
        merge_raters(corpus, experiment)
        clear_missing_speakers(corpus)
        merge_speaker_spellings(corpus, merge_similar)
        if experiment.similar_ids != "different":
            check_clip_ids(corpus)
        _normalize_sexes(corpus)
        _apply_where(corpus, where)
    if len(corpora) > 1:
        corpus = combine_corpora(corpora, experiment.shared_ids)
        merge_speaker_spellings(corpus, merge_similar)
    elif experiment.shared_ids:
        raise InputError("--shared-ids applies to several --corpus options, got one. Omit it.")
    if not experiment.similar_ids and not corpus.may_have_clip_ids:
        check_similar_ids(corpus)
    return corpus


def _read_corpora(experiment: Experiment, columns: dict[str, str], cache: Cache) -> list[LoadedCorpus]:
    if unknown_roles := [role for role in columns if role not in ROLES]:
        raise create_unknown_name_error("--column role", unknown_roles[0], ROLES)
    audio_root = Path(experiment.audio_root).expanduser().resolve() if experiment.audio_root else None
    if audio_root and not audio_root.is_dir():
        raise InputError(f"--audio-root {experiment.audio_root}: no such directory.")
    speaker_sheet = resolve_source(experiment.speakers) if experiment.speakers else None
    reader_options = ReaderOptions(columns, audio_root, experiment.target, experiment.header, speaker_sheet, cache)
    corpora, used_options = [], set()
    for source in experiment.corpus:
        corpus, applicable_options = _read_source(source, experiment, reader_options, cache)
        corpus.table = corpus.table.assign(speaker=corpus.table.get("speaker", ""))
        corpus.table = corpus.table.rename_axis(None)  # a name such as `line` can also be a column's
        corpora.append(corpus)
        used_options |= applicable_options
    if speaker_sheet:
        used_options.add("column")
    for name in ("pattern", "reader", "column", "header", "audio_root"):
        if getattr(experiment, name) and name not in used_options:
            raise InapplicableOptionError(name, corpora[0].name)
    return corpora


def _read_source(
    source: str, experiment: Experiment, reader_options: ReaderOptions, cache: Cache
) -> tuple[LoadedCorpus, set[str]]:
    """Return the corpus, and the names of the options that apply to such a source."""
    if source == "demo":
        return LoadedCorpus(**vars(read_demo(cache)), is_published=True), set()
    path, version = resolve_source(source), ""
    if source.startswith("audb:"):
        from bench.corpora.readers.audformat_databases import fetch_database

        path, version = fetch_database(source.removeprefix("audb:"))
    if path.is_file():
        corpus, applicable_options = _read_file(path, experiment, reader_options)
    elif not path.is_dir():
        raise InputError(f"--corpus {source}: no such file or directory. Name a corpus directory or a manifest.")
    else:
        file_index = FileIndex(path)
        corpus, applicable_options = _read_directory(file_index, experiment, reader_options)
        corpus.is_published |= bool(version)
        corpus.name = f"{corpus.name} {version}".strip()
        for error in file_index.errors:
            cause = f"the directory cannot be opened: {error.strerror}"
            corpus.skipped.append(SkippedClip(str(error.filename), cause))
    if experiment.pattern and applicable_options >= LIST_OPTIONS:
        add_pattern_fields(corpus, experiment.pattern)
    return corpus, applicable_options


def _read_file(path: Path, experiment: Experiment, options: ReaderOptions) -> tuple[LoadedCorpus, set[str]]:
    name, settings = parse_spec(experiment.reader or detect_file_reader(path))[0]
    if name not in FILE_READERS:  # --reader can be that of another --corpus
        name, settings = detect_file_reader(path), {}
    reader = READERS[name].from_text(name, settings)
    if isinstance(reader, ToolkitReader):
        return LoadedCorpus(**vars(reader.read_file(path, options))), _get_applicable_options(name)
    return LoadedCorpus(**vars(read_manifest(path, options)), has_row_numbers=True), {*LIST_OPTIONS, "header"}


def _read_directory(
    file_index: FileIndex, experiment: Experiment, options: ReaderOptions
) -> tuple[LoadedCorpus, set[str]]:
    if not experiment.pattern or experiment.reader:
        return _apply_reader(experiment.reader or detect_reader(file_index, options), file_index, options)
    notes = []
    if not _is_pattern_sufficient(file_index, experiment) and (name := detect_listing(file_index, options)):
        try:
            return _apply_reader(name, file_index, options)
        except MissingTierError:
            if experiment.column:
                raise
            notes.append("The annotation files have no tier of labels or speakers, so whole files are read.")
    corpus = LoadedCorpus(**vars(read_pattern(file_index, experiment.pattern)))
    corpus.notes += notes
    return corpus, {"pattern"}


def _apply_reader(spec: str, file_index: FileIndex, options: ReaderOptions) -> tuple[LoadedCorpus, set[str]]:
    name, settings = parse_spec(spec)[0]
    corpus = LoadedCorpus(**vars(READERS[name].from_text(name, settings).read_corpus(file_index, options)))
    corpus.check_strings()
    corpus.is_published = name in PUBLISHED
    # The rows of several sheets are renumbered from 0.
    corpus.has_row_numbers = name == "manifest" and 0 not in corpus.table.index
    return corpus, _get_applicable_options(name)


def _get_applicable_options(reader_name: str) -> set[str]:
    if reader_name in (*PUBLISHED, "folders"):
        return {"reader"}
    return {"reader", *LIST_OPTIONS} if reader_name in FILE_READERS else {"reader", *LIST_OPTIONS, "header"}


def _is_pattern_sufficient(file_index: FileIndex, experiment: Experiment) -> bool:
    """Whether --pattern gives the speakers and the labels of the directory's audio, so that no list is read."""
    fields = re.compile(compile_pattern(experiment.pattern)).groupindex
    required_fields = {"speaker", *(name.lower() for name in experiment.target or Corpus.targets)}
    has_list_options = experiment.column or experiment.header or experiment.audio_root or experiment.raters
    return required_fields <= fields.keys() and bool(file_index.audio_files) and not has_list_options


def _append_ratings(corpus: LoadedCorpus) -> LoadedCorpus:
    """Return a view of `corpus` whose table also has each rater's values, which --keep may name."""
    ratings = corpus.ratings.drop_duplicates(["target", "value"]).pivot(columns="target", values="value")
    return replace(corpus, table=pd.concat([corpus.table, ratings]).fillna("")) if len(ratings) else corpus


def _normalize_sexes(corpus: LoadedCorpus) -> None:
    """Replace codes such as `F` with female and male, and give each other value of the sex column one spelling."""
    if "sex" in corpus.table:
        values = corpus.table["sex"]
        codes = values.str.lower()
        # Beside H (hombre) or V (varón), M can be mujer.
        if codes.isin(["h", "v"]).any() and not (codes == "f").any():
            codes = codes.mask(codes == "m", "")
        sexes = codes.map(SEXES).fillna(values).mask(is_missing(values), "")
        sexes = unify_spellings(sexes, compute_value_key).mask(values.isin(corpus.kept_values["sex"]), values)
        corpus.table = corpus.table.assign(sex=sexes)


def _apply_where(corpus: LoadedCorpus, where: dict[str, str]) -> None:
    """Keep the rows that --where selects, or else the corpus's default selection."""
    for name, requested in (dict(corpus.where) | where).items():
        _select_rows(corpus, name, requested, "clips")
    if where:
        corpus.published_clip_count = 0  # the published count is not of the user's selection


def _select_rows(corpus: LoadedCorpus, name: str, requested: str, row_noun: str) -> None:
    column = find_column(corpus.table, name, "--where")
    available = corpus.table[column].unique().tolist()
    # The speaker ids that denote one person have been merged already.
    distinct = available if column == "speaker" else corpus.kept_values[column]
    is_selected = corpus.table[column].isin(select_values(requested, available, distinct, f"--where {name}"))
    if other_count := (~is_selected).sum():
        corpus.notes.append(f"Only {row_noun} whose {name} is {requested} are used; {other_count:,} others are not.")
    corpus.table = corpus.table[is_selected]


def _parse_pairs(texts: Sequence[str], option: str, example: str) -> dict[str, str]:
    """Return the NAME=VALUE `texts` of `option` by lower-case name. `example` is for the error message."""
    pairs: dict[str, str] = {}
    for text in texts:
        key, _, value = map(str.strip, text.partition("="))
        if not key or not value or key.lower() in pairs:
            raise InputError(f"{option} {text}: write each name once, as in {option} {example}.")
        pairs[key.lower()] = value
    return pairs
