"""Finding the recording that an annotation file describes."""

from collections import defaultdict
from pathlib import Path

from bench.audio.formats import SUFFIXES
from bench.corpora.file_index import FileIndex, get_stem
from bench.corpora.readers.annotations.tiers import Annotation
from bench.corpora.vocabulary import fold_text


class RecordingFinder:
    """Finds recordings among the media files of `file_index`, and remembers which it has returned."""

    def __init__(self, file_index: FileIndex) -> None:
        self.root = file_index.root
        self._files_by_stem: dict[str, list[str]] = defaultdict(list)  # the preferred format comes first
        self._used_files: set[str] = set()
        for file in file_index.audio_files:
            self._files_by_stem[fold_text(get_stem(file))].append(file)

    def find_recording(self, path: Path, annotation: Annotation) -> str:
        """Return the recording of the annotation file at `path`, relative to `root` if it is below it, or else ""."""
        linked_path = next((media_path for media_path in annotation.media_paths if media_path.is_file()), None)
        if linked_path and not linked_path.is_relative_to(self.root):
            return linked_path.as_posix()
        if linked_path:
            self._used_files.add(file := linked_path.relative_to(self.root).as_posix())
            return file
        own_stem = get_stem(path.stem) if path.stem.lower().endswith(SUFFIXES) else path.stem  # a.wav.TextGrid
        for stem in (*(media_path.stem for media_path in annotation.media_paths), own_stem):
            if file := self._select_nearest(self._files_by_stem.get(fold_text(stem), []), path):
                self._used_files.add(file)
                return file
        return ""

    def list_unused(self) -> list[str]:
        """Return the media files that were not found for any annotation file, in any of their formats."""
        used_names = {file.rpartition(".")[0] for file in self._used_files}
        files = [file for same_stem_files in self._files_by_stem.values() for file in same_stem_files]
        return sorted(file for file in files if file.rpartition(".")[0] not in used_names)

    def _select_nearest(self, files: list[str], path: Path) -> str:
        """Return the file whose directories agree most with those of `path`, or "" if two directories do equally."""
        scores = {}
        for file in files:
            directory = (self.root / file).parent
            scores[file] = (directory == path.parent, len(set(Path(file).parts[:-1]) & set(path.parent.parts)))
        nearest_files = [file for file in files if scores[file] == max(scores.values())]
        return nearest_files[0] if len({Path(file).parent for file in nearest_files}) == 1 else ""
