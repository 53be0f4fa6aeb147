"""Collecting the ratings of a table that has a row for each rater, or a column for each."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import pandas as pd

from bench.corpora.corpus import LOCATION_COLUMNS, RATER_PREFIX, RATING_COLUMNS, get_metadata_columns
from bench.corpora.loaded import LoadedCorpus
from bench.corpora.manifests.columns import ROLES, has_role
from bench.corpora.missing_values import is_missing
from bench.experiment.conflicts import InapplicableOptionError
from bench.experiment.schema import Experiment
from benchcore.errors import InputError, create_unknown_name_error

# As in rater1, Annotator B, valence_rater2 and coder3_label.
RATER_COLUMN = re.compile(
    r"(?i)(?:(.+?)[ _.-]+)?(?:rater|annotator|listener|judge|coder|evaluator|worker)"
    r"(?:[ _.-]?\d+|[ _.-][a-z]|(?-i:[A-Z]))(?:[ _.-]+(.+))?"
)
RESERVED_NAMES = ("", "speaker", *LOCATION_COLUMNS)
LABEL_COLUMNS = ("emotion", "valence", "arousal", "dominance")  # ratings, even if all raters agree
SPEAKER_COLUMNS = ("sex", "age")  # if they differ between the rows of a clip, they are the rater's


def collect_ratings(corpora: Sequence[LoadedCorpus], experiment: Experiment) -> None:
    """Fill the `ratings` of each of `corpora` from its table, and reduce that to one row for each clip."""
    patterns = [option.rpartition("=")[2] for option in experiment.raters]
    are_named = [any(_match_columns(corpus.table, pattern) for pattern in patterns) for corpus in corpora]
    if patterns and not any(are_named):
        error = create_unknown_name_error("--raters column", patterns[0], get_metadata_columns(corpora[0].table))
        raise InapplicableOptionError("raters", corpora[0].name, str(error))
    for corpus, is_named in zip(corpora, are_named, strict=True):
        targets = experiment.target or corpus.targets
        if "rater" not in corpus.table or corpus.table["id"].is_unique:
            corpus.ratings = _collect_columns(corpus, experiment.raters if is_named else (), targets)
        elif is_named:
            raise InputError(f"--raters names a column for each rater, but {corpus.name} has a row for each. Omit it.")
        else:
            corpus.ratings = _collect_rows(corpus, [*targets, *LABEL_COLUMNS])
    if experiment.min_agreement and all(corpus.ratings.empty for corpus in corpora):
        message = (
            f"--min-agreement needs several raters for a clip, and {corpora[0].name} has one. Name their columns with "
            "--raters, or the column of their names with --column rater=NAME."
        )
        raise InapplicableOptionError("min_agreement", corpora[0].name, message)


def _collect_rows(corpus: LoadedCorpus, label_columns: Sequence[str]) -> pd.DataFrame:
    """Return the ratings in `label_columns`, and in any other column that differs between the rows of a clip."""
    _unify_speakers(corpus)
    table = corpus.table
    is_repeat = table.duplicated(["id", "rater"], keep="last") & (table["rater"] != "")
    if is_repeat.any():
        corpus.notes.append(f"A rater's last row for a clip counts; {is_repeat.sum():,} earlier rows were left out.")
    table = table[~is_repeat]
    # A row without a rater's name counts as a rater of its own.
    raters = table["rater"].mask(table["rater"] == "", "unnamed " + table.groupby("id").cumcount().astype(str))
    rater_names = [name for name in table if table[name].equals(table["rater"])]
    values = table[[name for name in get_metadata_columns(table) if name not in rater_names]]
    by_clip = values.mask(values == "").groupby(table["id"], sort=False)
    varying_names = [name for name in values if by_clip[name].nunique().max() > 1]
    if dropped_names := [name for name in varying_names if name in SPEAKER_COLUMNS and name not in label_columns]:
        corpus.notes.append(f"These columns differ between raters, and are not used: {', '.join(dropped_names)}.")
    clips = table.assign(**{name: by_clip[name].transform("first").fillna("") for name in values})
    corpus.table = clips.drop_duplicates("id").drop(columns=[*rater_names, *dropped_names])
    folded_labels = {name.casefold() for name in label_columns} - {"speaker"}
    rated_names = [name for name in values if name in varying_names or name.casefold() in folded_labels]
    return _stack_ratings(
        [(table["id"], raters, name, table[name]) for name in rated_names if name not in dropped_names]
    )


def _collect_columns(corpus: LoadedCorpus, options: Sequence[str], targets: Sequence[str]) -> pd.DataFrame:
    """Return the ratings in the columns that --raters `options` name, or else in those named like `rater1`."""
    table, default_target = corpus.table, _find_target(corpus.table, targets[0])
    groups = _parse_rater_options(table, options, default_target) if options else _detect_groups(table, targets)
    for target, names in groups.items():
        if target in table:
            corpus.notes.append(f"The column {target} is replaced by the consensus of {', '.join(names)}.")
        if target.casefold() in map(str.casefold, targets):
            corpus.table = corpus.table.rename(columns={name: RATER_PREFIX + name for name in names})
    return _stack_ratings(
        [(table["id"], name, target, table[name]) for target, names in groups.items() for name in names]
    )


def _stack_ratings(parts: Sequence[tuple[pd.Series, pd.Series | str, str, pd.Series]]) -> pd.DataFrame:
    tables = [pd.DataFrame(dict(zip(RATING_COLUMNS, part, strict=True))) for part in parts]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=RATING_COLUMNS, dtype=str)


def _unify_speakers(corpus: LoadedCorpus) -> None:
    """Give all rows of a clip its speaker, of whom some rows may lack the id. Raises InputError if they name two."""
    table = corpus.table
    rows = table[~is_missing(table["speaker"])]
    rows = rows[~rows.assign(speaker=rows["speaker"].str.casefold()).duplicated(["id", "speaker"])]
    if len(conflicts := rows["id"][rows["id"].duplicated()]):
        clip_rows = rows[rows["id"] == conflicts.iloc[0]]
        raise InputError(
            f"{corpus.name}: {corpus.format_rows(clip_rows)} give one clip the speakers "
            f"{' and '.join(map(repr, clip_rows['speaker'].head(2)))}. Correct them. If that column names the raters, "
            "add --column rater=NAME, or select another with --column speaker=NAME."
        )
    speakers = table["id"].map(rows.set_index("id")["speaker"]).astype(str)
    corpus.table = table.assign(speaker=speakers.fillna(table["speaker"].groupby(table["id"]).transform("max")))


def _parse_rater_options(table: pd.DataFrame, options: Sequence[str], default_target: str) -> dict[str, list[str]]:
    """Return the columns by target. An option without `=` continues the target of the previous one."""
    groups: dict[str, list[str]] = {}
    target, columns = default_target, get_metadata_columns(table)
    for option in options:
        name, separator, pattern = map(str.strip, option.rpartition("="))
        if separator:
            target = _find_target(table, name)
        matches = _match_columns(table, pattern)
        if not matches:
            raise create_unknown_name_error("--raters column", pattern, columns)
        groups[target] = list(dict.fromkeys([*groups.get(target, []), *matches]))
    for target, names in groups.items():
        if len(names) < 2 or target in (*names, *RESERVED_NAMES):
            raise InputError(
                f"--raters gives {target} the columns {', '.join(names)}. Name a label, and at least two other "
                "columns with its raters, as in --raters emotion=anna,ben or --raters 'valence=a*_V'."
            )
    return groups


def _match_columns(table: pd.DataFrame, pattern: str) -> list[str]:
    """Return the column named `pattern`, or else those that match it as a glob, ignoring case."""
    columns, pattern = get_metadata_columns(table), pattern.strip().casefold()
    exact_matches = [column for column in columns if column.casefold() == pattern]
    return exact_matches or [column for column in columns if fnmatchcase(column.casefold(), pattern)]


def _detect_groups(table: pd.DataFrame, targets: Sequence[str]) -> dict[str, list[str]]:
    """Return the columns named after raters, by target. A column that the table has already is never replaced."""
    groups: dict[str, list[str]] = {}
    for name in get_metadata_columns(table):
        if match := RATER_COLUMN.fullmatch(name):
            label = match[1] or match[2]
            groups.setdefault(_find_target(table, _find_role(label or "emotion", targets)), []).append(name)
    reserved_names = {*table, *RESERVED_NAMES}
    return {target: names for target, names in groups.items() if len(names) > 1 and target not in reserved_names}


def _find_target(table: pd.DataFrame, name: str) -> str:
    """Return the column of `table` that is `name` in any case, or else `name`."""
    return next((column for column in table if column.casefold() == name.casefold()), name)


def _find_role(name: str, targets: Sequence[str]) -> str:
    """Return the one of `targets` that is `name`, or else the role that `name` is a synonym of, or else `name`."""
    roles = [role for role in ROLES if has_role(name, role, {})]
    return next((target for target in targets if target.casefold() == name.casefold()), next(iter(roles), name))
