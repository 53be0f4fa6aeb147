"""The registry of corpus readers, and the detection of the reader for a directory.

To add a reader, write its class as base.py describes, and add `"NAME": "module:Class"` to PUBLISHED below. NAME is the
value of --reader. `bench list` and `detect_reader` use the registry, so no other code changes.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bench.corpora.file_index import FileIndex
from bench.corpora.manifests.columns import has_role
from bench.corpora.readers.base import Reader, ReaderOptions
from bench.corpora.readers.filename_reader import FilenameReader
from bench.corpora.readers.manifest import find_sheets, read_clip_sheet
from bench.corpora.readers.pattern_proposal import propose_pattern
from bench.corpora.readers.toolkits.base import ToolkitReader
from benchcore.errors import InputError
from benchcore.registry import Registry

# Formats that any corpus can have. They take precedence over PUBLISHED, since they state the labels.
FORMAT_READERS = {
    "audformat": "bench.corpora.readers.audformat_databases:Audformat",
    "audiofolder": "bench.corpora.readers.audiofolder:Audiofolder",
    "emobox": "bench.corpora.readers.toolkits.emobox:Emobox",
}
# One reader for each published corpus. At most one may accept a directory.
PUBLISHED = {
    "iemocap": "bench.corpora.readers.iemocap:Iemocap",
    "semaine": "bench.corpora.readers.semaine:Semaine",
    "msp-podcast": "bench.corpora.readers.label_tables:MspPodcast",
    "meld": "bench.corpora.readers.label_tables:Meld",
    "emodb": "bench.corpora.readers.builtin:Emodb",
    "ravdess": "bench.corpora.readers.builtin:Ravdess",
    "crema-d": "bench.corpora.readers.builtin:Cremad",
    "tess": "bench.corpora.readers.builtin:Tess",
    "savee": "bench.corpora.readers.builtin:Savee",
    "esd": "bench.corpora.readers.builtin:Esd",
    "shemo": "bench.corpora.readers.builtin:Shemo",
    "urdu": "bench.corpora.readers.builtin:Urdu",
    "cafe": "bench.corpora.readers.builtin:Cafe",
    "jl": "bench.corpora.readers.builtin:Jl",
    "emovo": "bench.corpora.readers.builtin:Emovo",
    "subesco": "bench.corpora.readers.builtin:Subesco",
}
# Other tools' lists of clips. A published layout and a sheet of clips precede them.
TOOLKIT_READERS = {
    "kaldi": "bench.corpora.readers.toolkits.kaldi:Kaldi",
    "lhotse": "bench.corpora.readers.toolkits.lhotse:Lhotse",
    "nemo": "bench.corpora.readers.toolkits.json_manifests:Nemo",
    "speechbrain": "bench.corpora.readers.toolkits.json_manifests:Speechbrain",
    "huggingface": "bench.corpora.readers.toolkits.huggingface:Huggingface",
}
# These come after class directories too, since their files can be mere word alignments.
ANNOTATION_READERS = {
    "textgrid": "bench.corpora.readers.annotations.textgrid:Textgrid",
    "elan": "bench.corpora.readers.annotations.elan:Elan",
}
FALLBACK_READERS = {
    "manifest": "bench.corpora.readers.manifest:Manifest",
    "folders": "bench.corpora.readers.audiofolder:ClassDirectories",
}
READERS = Registry[Reader](
    "reader", PUBLISHED | FORMAT_READERS | TOOLKIT_READERS | ANNOTATION_READERS | FALLBACK_READERS
)
FILE_READERS = ("emobox", *TOOLKIT_READERS, *ANNOTATION_READERS)  # they also read a single file


def detect_reader(file_index: FileIndex, options: ReaderOptions) -> str:
    """Return the name of the reader for `file_index`, or raise InputError if there is none or it is ambiguous."""
    name = _detect_leading_reader(file_index, options) or _select_reader(file_index, PUBLISHED)
    name = name or _detect_list_reader(file_index, options)
    if not name and READERS["folders"].can_read(file_index):
        name = "folders"
    if name := name or _select_reader(file_index, ANNOTATION_READERS):
        return name
    if not file_index.audio_files:
        raise InputError(f"{file_index.root} contains no audio file. If the corpus is in an archive, unpack it.")
    raise InputError(
        f"{file_index.root} is not laid out like a known corpus; one of its files is {file_index.audio_files[0]}. "
        "Describe the names, as in --pattern '{speaker}_{emotion}_*.wav', or list the clips in a manifest.csv with "
        f"file, speaker and emotion.\n\n{propose_pattern(file_index.audio_files)}".rstrip()
    )


def detect_listing(file_index: FileIndex, options: ReaderOptions) -> str:
    """Return the reader of the files that list the clips of `file_index`, for a --pattern to add to, or else ""."""
    name = _detect_leading_reader(file_index, options) or _detect_list_reader(file_index, options)
    if name == "manifest" and not _has_clip_sheet(file_index, options):
        return ""
    return name or _select_reader(file_index, ANNOTATION_READERS)


def detect_file_reader(path: Path) -> str:
    """Return the name of the reader for the file at `path`: one of FILE_READERS, or else "manifest"."""
    for name in FILE_READERS:
        reader = READERS[name]
        if issubclass(reader, ToolkitReader) and reader.can_read_file(path):
            return name
    return "manifest"


def _detect_leading_reader(file_index: FileIndex, options: ReaderOptions) -> str:
    """Return the reader of a top-level manifest.*, or else one of FORMAT_READERS, or else ""."""
    sheet = next(iter(find_sheets(file_index, options.speaker_sheet)), None)
    if sheet and sheet.parent == file_index.root and sheet.stem.lower() == "manifest":
        return detect_file_reader(sheet)
    return next((name for name in FORMAT_READERS if READERS[name].can_read(file_index)), "")


def _detect_list_reader(file_index: FileIndex, options: ReaderOptions) -> str:
    """Return the reader of a sheet of clips, or else of a toolkit's files, or else ""."""
    other_names = [name for name in (*TOOLKIT_READERS, *ANNOTATION_READERS) if READERS[name].can_read(file_index)]
    if find_sheets(file_index, options.speaker_sheet) and (not other_names or _has_clip_sheet(file_index, options)):
        return "manifest"
    return _select_reader(file_index, [name for name in other_names if name in TOOLKIT_READERS])


def _has_clip_sheet(file_index: FileIndex, options: ReaderOptions) -> bool:
    for path in find_sheets(file_index, options.speaker_sheet):
        if detect_file_reader(path) == "manifest":
            with suppress(InputError):
                if any(has_role(name, "file", options.columns) for name in read_clip_sheet(path, options)):
                    return True
    return False


def _select_reader(file_index: FileIndex, candidates: Iterable[str]) -> str:
    """Return the one of `candidates` that accepts `file_index`, or "". Raises InputError if several do."""
    names = [name for name in candidates if READERS[name].can_read(file_index)]
    if len(names) > 1:
        raise InputError(
            f"{file_index.root} contains {' and '.join(names)}. Name one corpus directory, or add --reader NAME."
        )
    return names[0] if names else ""


def identify_published_corpus(paths: Sequence[str]) -> str:
    """Return the title of the published corpus whose file names `paths` have, or an empty string."""
    files = list(dict.fromkeys(path.replace("\\", "/") for path in paths))
    for name in PUBLISHED:
        reader = READERS[name]
        if issubclass(reader, FilenameReader) and reader.matches_files(files):
            return reader.title
    return ""
