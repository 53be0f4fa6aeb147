"""Replacing the files of a run in one transaction, without touching any other file."""

import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from bench.storage.inventory import RECORD_NAME, find_owned_files, hash_content, list_run_files
from benchcore.errors import InputError

type FileContents = Mapping[str, str | bytes]  # the content by relative path


def check_ownership(directory: Path, names: Iterable[str], owned_files: Collection[str]) -> None:
    """Refuse to write any of `names` over a file that is not in `owned_files`."""
    user_files = [
        name for name in names if name not in owned_files and (directory / name).exists(follow_symlinks=False)
    ]
    if user_files:
        is_edited_output = user_files[0] in list_run_files(directory)
        cause = "was changed after a run wrote it" if is_edited_output else "is not a run's file"
        raise InputError(
            f"{directory / user_files[0]} {cause}, so it is never replaced. "
            f"Move or delete {', '.join(user_files)}, or change --out."
        )


def replace_run_files(
    directory: Path, files: FileContents, record: dict[str, Any], retained: Collection[str] = ()
) -> None:
    """Write `files`, and `record` as the run.json that lists them.

    The earlier run's other files would be stale, so they are deleted, except those in `retained`, which stay listed.
    """
    contents = {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}
    owned_files = find_owned_files(directory)
    check_ownership(directory, [RECORD_NAME, *contents], owned_files)
    hashes = {name: value for name, value in list_run_files(directory).items() if name in retained}
    hashes |= {name: hash_content(content) for name, content in contents.items()}
    record_json = msgspec.json.format(msgspec.json.encode(record | {"files": hashes}), indent=1) + b"\n"
    # run.json is removed last and written first, so that it lists every file that a killed process leaves behind.
    old_names = sorted(owned_files.difference(retained), key=lambda name: name == RECORD_NAME)
    try:
        _swap_files(directory, old_names, {RECORD_NAME: record_json} | contents)
    except OSError as error:
        remedy = "Close its files in other programs" if isinstance(error, PermissionError) else "Free disk space"
        raise InputError(f"{directory} cannot be written: {error.strerror}. {remedy}, or change --out.") from None


def _swap_files(directory: Path, old_names: Iterable[str], contents: Mapping[str, bytes]) -> None:
    """FileContents are moved and never opened, so a symbolic link is replaced and its target stays as it is."""
    with tempfile.TemporaryDirectory(dir=directory, prefix=".draft") as staging, ExitStack() as rollback:
        for index, content in enumerate(contents.values()):
            Path(staging, f"new{index}").write_bytes(content)
        for index, name in enumerate(old_names):
            backup = (directory / name).move(Path(staging, f"old{index}"))
            rollback.callback(backup.move, directory / name)
        for index, name in enumerate(contents):
            (directory / name).parent.mkdir(exist_ok=True)
            new_file = Path(staging, f"new{index}").move(directory / name)
            rollback.callback(new_file.unlink)
        rollback.pop_all()
