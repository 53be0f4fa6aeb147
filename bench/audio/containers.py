"""Opening one local media file in FFmpeg."""

import os
from pathlib import Path
from typing import IO

import av
from av.container import InputContainer

from bench.audio.chunks import find_w64_corrections, inspect_data_chunk
from bench.audio.formats import DEMUXERS, detect_demuxer
from benchcore.errors import InputError

MIN_PROBE_SCORE = 10  # of 100; FFmpeg gives less to arbitrary bytes that resemble a frame header
OPTIONS = {"format_whitelist": DEMUXERS, "protocol_whitelist": "none"}
# These headers describe the stream completely, and probing the packets would cost more than decoding them.
NO_PROBING = {"probesize": "32", "max_probe_packets": "0"}
# FFmpeg still searches the first packet of a WAV file for a compressed stream, so the packets are kept small.
DEMUXER_OPTIONS: dict[str | None, dict[str, str]] = {"wav": NO_PROBING | {"max_size": "4096"}, "flac": NO_PROBING}


class MediaFile:
    """The bytes of a file for FFmpeg, with a wrong data size corrected. It reopens on demand after `close_handle`."""

    def __init__(self, path: str) -> None:
        # FFmpeg gets the suffix as a hint at the format, and never the path, which it could interpret as a URL.
        suffix = Path(path).suffix
        self.name = "media" + (suffix if suffix.isascii() else "")
        self._path, self._offset = Path(path), 0
        self.is_rifx = False
        self._file: IO[bytes] | None = None
        self._corrections: dict[int, bytes] = {}

    def open_container(self) -> InputContainer:
        """Return a new container at the start of the file. Raises InputError if the format is not supported."""
        self._offset = 0
        header = self.read(32)
        if not header:
            raise InputError("the file is empty")
        if header.startswith(b"version https://git-lfs"):
            raise InputError("a Git LFS pointer, not audio; run `git lfs pull` in the corpus directory")
        demuxer, self.is_rifx = detect_demuxer(header), header.startswith(b"RIFX")
        if demuxer in ("wav", "aiff") and (chunk := inspect_data_chunk(self.get_handle())):
            self._corrections = chunk.corrections
        elif demuxer == "w64":
            self._corrections = find_w64_corrections(self.get_handle())
        self._offset = 0
        options = OPTIONS | DEMUXER_OPTIONS.get(demuxer, {})
        try:
            container = av.open(self, "r", format=demuxer, container_options=options)
        except av.FFmpegError as error:
            raise InputError(f"damaged, truncated or not audio ({error.strerror})") from None
        if not demuxer and container.probe_score < MIN_PROBE_SCORE:
            container.close()
            raise InputError("damaged, truncated or not audio (no known header)")
        return container

    def get_handle(self) -> IO[bytes]:
        """Return the underlying file, whose bytes are uncorrected. Open it if necessary."""
        if self._file is None:
            self._file = self._path.open("rb")
        return self._file

    def close_handle(self) -> None:
        """Close the operating system's handle, so that an idle container does not lock the file."""
        if self._file is not None:
            self._file.close()
            self._file = None

    def read(self, size: int) -> bytes:
        file = self.get_handle()
        if self._offset >= file.seek(0, os.SEEK_END):  # a damaged header can point beyond any valid offset
            return b""
        start = file.seek(self._offset)
        content = file.read(size)
        self._offset += len(content)
        for field_offset, field in self._corrections.items():
            first, last = max(start, field_offset), min(self._offset, field_offset + len(field))
            if first < last:
                corrected = field[first - field_offset : last - field_offset]
                content = content[: first - start] + corrected + content[last - start :]
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self.get_handle().seek(0, os.SEEK_END)
        elif whence == os.SEEK_CUR:
            offset += self._offset
        self._offset = max(0, offset)
        return self._offset

    def tell(self) -> int:
        return self._offset
