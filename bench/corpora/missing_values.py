"""The definition of a missing value. Each function takes a column of strings, and returns a boolean mask."""

import pandas as pd

MISSING_WORD_PATTERNS = (
    r"#?n[./]?a\.?|#n/a n/a|#n/?[bdv]|n/d|k\.a\.",  # R, and spreadsheets in several languages
    r"na_[a-z]+_|character\(0\)|\\n|\.[a-z]",  # R, MySQL, Stata
    r"[+-]?nan|(?:np|numpy|pd)\.na[nt]?|(?-i:NaT)|-?nan\(ind\)|-?1\.#(?:qnan|ind)\d*",
    r"null|nil|undef(?:ined)?|missing|blank|empty|unk|unknown|unidentified|unspecified|tbd",
    r"not[ _-]?(?:available|applicable|known|given|specified|recorded)|no[ _-]?(?:data|value)",
    r"#[^\s\d#!?][^\s!?]*[!?]|#error|#+|err:\d{3}",  # formula errors: #VALUE!, #DIV/0!, #NAME?, #WERT!
    "[?]+|[._*/\N{EN DASH}\N{EM DASH}\N{HORIZONTAL ELLIPSIS}-]*",
)
# Tools also write <NA>, (null), [] and --undefined--.
MISSING_VALUE_PATTERN = rf"""(?:--|[<(\[{{"'])*(?:{"|".join(MISSING_WORD_PATTERNS)})(?:--|[>)\]}}"'])*"""
UNLABELLED_PATTERN = (
    r"x{3,}|no[ _-]?(?:agreement|majority|consensus|label)|tied?|(?:un|not[ _-]?)(?:labell?ed|rated|annotated)"
)


def is_missing(values: pd.Series) -> pd.Series:
    """Mark the `values` that no column holds as data. `none` is not among them, since it can be a category."""
    signed_values = values[values.str.contains("+", regex=False)]
    # A label of minus signs is data beside its counterpart with plus signs: `-/-` beside `+/-`, or `-` beside `++`.
    negative_labels = {value.replace("+", "-") for value in signed_values.unique()}
    if not negative_labels.isdisjoint(("-", "--")):
        negative_labels |= {"-", "--"}
    return values.str.fullmatch(MISSING_VALUE_PATTERN, case=False) & ~values.isin(negative_labels)


def is_missing_number(values: pd.Series) -> pd.Series:
    """Mark the `values` of a numeric column that are missing."""
    return values.str.fullmatch(f"none|nat|{MISSING_VALUE_PATTERN}", case=False)


def is_missing_label(values: pd.Series) -> pd.Series:
    """Mark missing `values`, and those that record that the raters gave no label or did not agree."""
    return is_missing(values) | values.str.fullmatch(UNLABELLED_PATTERN, case=False)
