'''The interface of a corpus reader.

To add a reader:

1. Write its class. If the file names contain the speaker and the emotion, declare a `FilenameReader` in builtin.py:
   that needs only class attributes. Otherwise subclass `Reader` in a module of this package:

       class Example(Reader):
           """The Example corpus, as ratings.csv and clips/"""  # `bench list` shows this line

           @classmethod
           def can_read(cls, file_index: FileIndex) -> bool:
               # Published readers precede the manifest reader, so a generic file name is insufficient.
               return any(file_index.find_matching("ratings[.]csv")) and has_clip_names(file_index, "EX_")

           def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
               table = pd.DataFrame({"id": ..., "speaker": ..., "emotion": ...})  # strings, from ratings.csv
               return join_audio_files("Example", table, file_index, file_index.index_audio_by_stem())

   label_tables.py has those two functions, and two complete examples. For the file format of another tool,
   subclass `ToolkitReader` of toolkits/base.py instead, and register it in `TOOLKIT_READERS`.
2. Register it in `PUBLISHED` of catalog.py. `--corpus DIRECTORY`, `--reader NAME` and `bench list` then find it.
3. Test it on a generated directory in tests/bench/corpora/readers/ (for a `FilenameReader`, an entry of `LAYOUTS` in
   test_builtin.py), and add a row to the table in docs/corpora.md.
'''

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench.corpora.corpus import Corpus
from bench.corpora.file_index import FileIndex
from bench.storage.cache import Cache
from benchcore.component import Component


@dataclass(frozen=True)
class ReaderOptions:
    """The options of a command that describe a manifest. A reader of a fixed layout ignores them."""

    columns: Mapping[str, str] = field(default_factory=dict)  # --column: the manifest's column name by role
    audio_root: Path | None = None  # --audio-root
    targets: tuple[str, ...] = ()  # --target
    header: tuple[str, ...] = ()  # --header: the column names of a manifest that has no header row
    speaker_sheet: Path | None = None  # --speakers, which lists no clips even if it is in the corpus directory
    cache: Cache | None = None  # stores the audio that a reader extracts from its files


class Reader(Component):
    """Builds a corpus's table from a directory.

    Annotated attributes are parameters, which a user sets as in `--reader NAME:key=value`. A reader does not validate
    audio or clean labels: later stages report missing and damaged files, missing values and variant spellings.
    """

    @classmethod
    def can_read(cls, file_index: FileIndex) -> bool:
        """Return whether the files of `file_index` have this reader's layout, at any depth.

        This is called for every corpus directory, so it must be fast, and false for other corpora.
        """
        raise NotImplementedError

    def read_corpus(self, file_index: FileIndex, options: ReaderOptions) -> Corpus:
        """Return the corpus below `file_index.root`, or raise InputError. `--reader` bypasses `can_read`.

        The table has a row for each clip, and only strings, with "" for a missing value. It requires a unique `id`,
        and `file` and `path` from `file_index.get_location`. Add `speaker`, labels such as `emotion` (with the names
        in `vocabulary.EMOTION_FORMS`), any metadata, and `start` and `end` in seconds for a segment of a file.
        """
        raise NotImplementedError
