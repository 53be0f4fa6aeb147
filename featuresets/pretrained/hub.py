"""Completing a snapshot in the Hugging Face cache. No request is made for what is cached already."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from benchcore.errors import InputError
from featuresets.pretrained.files import (
    CARD_FILE,
    CONFIG_FILE,
    PREPROCESSOR_FILES,
    WEIGHT_FILES,
    find_missing_files,
    list_weight_files,
    read_preprocessor_config,
)


def is_available_offline(model: str, revision: str) -> bool:
    """Return whether `model` is a directory, or has all its weights in the cache."""
    if Path(model).expanduser().is_dir():
        return True
    snapshot = _find_cached_snapshot(model, revision or None)
    names = list_weight_files(snapshot) if snapshot else []
    return bool(snapshot and names and not find_missing_files(snapshot, names))


def fetch_config(model: str, revision: str | None) -> Path:
    """Return the snapshot directory of `model`, with its config.json. The directory's name is the commit."""
    names = [CONFIG_FILE, CARD_FILE, *PREPROCESSOR_FILES]
    return _find_cached_snapshot(model, revision) or _download_files(model, revision, names)


def fetch_preprocessor_config(model: str, snapshot: Path) -> None:
    """Add the feature extractor's settings if the repository has any. `AutoModel.from_pretrained` omits them."""
    from huggingface_hub import _CACHED_NO_EXIST, try_to_load_from_cache

    if read_preprocessor_config(snapshot) is not None:
        return
    unknown_names = [
        name
        for name in find_missing_files(snapshot, PREPROCESSOR_FILES)
        if try_to_load_from_cache(model, name, revision=snapshot.name) is not _CACHED_NO_EXIST
    ]
    _complete_snapshot(model, snapshot, _select_existing_files(model, snapshot, unknown_names))


def fetch_card(model: str, snapshot: Path) -> None:
    """Add the model card if the repository has one, which transformers does not download. Offline, do without it."""
    with suppress(InputError):
        missing_names = find_missing_files(snapshot, [CARD_FILE])
        _complete_snapshot(model, snapshot, _select_existing_files(model, snapshot, missing_names))


def fetch_weights(model: str, snapshot: Path) -> None:
    """Add the weights in one format, or the shards that an interrupted download left out."""
    if not list_weight_files(snapshot):
        _complete_snapshot(model, snapshot, _select_existing_files(model, snapshot, WEIGHT_FILES)[:1])
    _complete_snapshot(model, snapshot, list_weight_files(snapshot))


def _find_cached_snapshot(model: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a valid repository id, which the download reports
        if isinstance(path := try_to_load_from_cache(model, CONFIG_FILE, revision=revision), str):
            return Path(path).parent
    return None


def _select_existing_files(model: str, snapshot: Path, names: Sequence[str]) -> list[str]:
    """Return those of `names` that the repository has at the snapshot's commit."""
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    if not names:
        return []
    try:
        tree = get_cached_repo_tree(model, revision=snapshot.name)
    except CachedRepoTreeNotFoundError:
        # A download caches the listing. Offline, it returns the partial snapshot without an error.
        _download_files(model, snapshot.name, [CONFIG_FILE])
        try:
            tree = get_cached_repo_tree(model, revision=snapshot.name)
        except CachedRepoTreeNotFoundError:
            raise InputError(
                f"{model} is cached without {names[0]}, and the Hugging Face hub cannot be reached to fetch it. "
                "Run once with network access, or name a complete copy with :model=DIRECTORY."
            ) from None
    paths = {file.path for file in tree}
    return [name for name in names if name in paths]


def _complete_snapshot(model: str, snapshot: Path, names: Iterable[str]) -> None:
    """Download those of `names` that `snapshot` lacks. Unlike a snapshot's, a file's progress bar has the time left."""
    from huggingface_hub import hf_hub_download

    with _explain_download_errors(model, snapshot.name):
        for name in find_missing_files(snapshot, names):
            hf_hub_download(model, name, revision=snapshot.name)


def _download_files(model: str, revision: str | None, names: Iterable[str]) -> Path:
    """Download those of the small files `names` that the repository has, and its listing. Return the snapshot."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    with _explain_download_errors(model, revision), disable_progress_bars():
        return Path(snapshot_download(model, revision=revision, allow_patterns=list(names)))


@contextmanager
def _explain_download_errors(model: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # from the hub's client, its HTTP library or the disk
        raise InputError(_describe_download_error(model, revision, error)) from None


def _describe_download_error(model: str, revision: str | None, error: BaseException) -> str:
    from huggingface_hub import errors

    login = "log in with `hf auth login`, or set HF_TOKEN"
    if isinstance(error.__cause__, errors.HfHubHTTPError):  # for a partial snapshot, the client wraps the response
        error = error.__cause__
    if isinstance(error, errors.GatedRepoError):
        return f"{model} is a gated model. Request access at https://huggingface.co/{model}, then {login}."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{model} has no revision {revision} on the Hugging Face hub. Name a commit, branch or tag that it has."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return (
            f"{model} is neither a directory nor a public model on the Hugging Face hub. "
            f"Check the name. For a private model, {login}."
        )
    if isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 401:
        return f"The Hugging Face hub rejected the token for {model}. Create a new one, then {login}."
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return (
        f"{model} cannot be downloaded from the Hugging Face hub ({cause}). "
        "Check the name and the network and run again, which keeps the finished files, or use :model=DIRECTORY."
    )
