"""Parsing an experiment file as TOML, with errors that name the cause."""

import codecs
import re
import tomllib
from pathlib import Path
from typing import Any

from benchcore.errors import InputError

BACKSLASH_REMEDY = r"""Inside "…" a backslash starts an escape: write "C:/data" or 'C:\data'."""


def read_experiment_file(file: Path) -> dict[str, Any]:
    """Return the keys and values of the TOML `file`, not yet validated."""
    # A file with another suffix is more likely a corpus than a faulty experiment file.
    corpus_hint = "" if file.suffix.lower() == ".toml" else "A corpus goes after --corpus."
    try:
        text = file.read_bytes().decode("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        cause = f"a link to {file.readlink()}, which cannot be read" if file.is_symlink() else error.strerror
        raise InputError(f"{file}: {cause}. {corpus_hint or 'Check the path of the experiment file.'}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{file} {_describe_encoding(error)}. {corpus_hint or 'Save it as UTF-8.'}") from None
    except tomllib.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()
        has_quoted_backslash = re.search(r'=.*".*\\|^".*\\', line)
        remedy = BACKSLASH_REMEDY if has_quoted_backslash else (corpus_hint or "Correct that line.")
        raise InputError(f"{file}, line {error.lineno} is not TOML ({error.msg}): {line[:80]!r}. {remedy}") from None


def check_path_escapes(option_name: str, value: str | tuple[str, ...]) -> None:
    r"""Refuse a path such as "data\train", which is valid TOML but contains a tab."""
    paths = [value] if isinstance(value, str) else value
    for path in paths:
        if re.search(r"[\x00-\x1f]", path):
            raise InputError(f"{option_name} = {path!r} contains a control character. {BACKSLASH_REMEDY}")


def _describe_encoding(error: UnicodeDecodeError) -> str:
    if error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "is UTF-16, not UTF-8"
    line_number = error.object.count(b"\n", 0, error.start) + 1
    return f"is not UTF-8: line {line_number} has the byte {error.object[error.start]:#04x}"
