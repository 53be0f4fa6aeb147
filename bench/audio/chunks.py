"""The actual size of the sample data in a WAV, W64 or AIFF file, which recorders often declare wrongly."""

import os
import re
import string
from collections.abc import Iterator
from typing import IO, Literal, NamedTuple

type ByteOrder = Literal["little", "big"]

CHUNK_HEADER_BYTES = 8
MIN_PLACEHOLDER_SIZE = 0x7F000000  # a program that writes to a pipe declares 0 bytes, or at least this many
MAX_TRAILER_BYTES = 512  # fewer unexplained bytes after the samples are not audio
FILLER_BYTES = b"\0\xff" + string.printable.encode()  # padding and text
TAG_SIGNATURE = re.compile(rb"ID3[\x02-\x04]|TAG|APETAGEX|LIST|(?i:id3 )")
CHUNK_ID = re.compile(rb"[A-Za-z_][\w ]{3}")
W64_DATA_GUID = bytes.fromhex("64617461f3acd3118cd100c04f8edb8a")
MAX_W64_HEADER_BYTES = 65536


class DataChunk(NamedTuple):
    corrections: dict[int, bytes]  # the correct content of each wrong size field, by its offset
    is_truncated: bool


def inspect_data_chunk(file: IO[bytes]) -> DataChunk | None:
    """Compare the declared size of the data chunk with the content of `file`. Return None if it has no data chunk."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(36)
    byte_order: ByteOrder = "big" if header.startswith((b"FORM", b"RIFX")) else "little"
    chunks = _iterate_chunks(file, 12, byte_order)
    data_chunks = ((start, size) for chunk_id, start, size in chunks if chunk_id in (b"data", b"SSND"))
    start, size = next(data_chunks, (0, 0))
    if not start:
        return None
    available_bytes = file_size - start
    if header[12:16] == b"ds64":  # RF64 keeps 64-bit sizes in a separate chunk
        size_offset, size_bytes, min_placeholder = 28, 8, MIN_PLACEHOLDER_SIZE << 32
        size = int.from_bytes(header[28:36], byte_order)
    else:
        size_offset, size_bytes, min_placeholder = start - 4, 4, MIN_PLACEHOLDER_SIZE
    is_plausible = 0 < size <= available_bytes or size == available_bytes
    if is_plausible and _is_trailer(file, start + size, file_size, byte_order):
        return DataChunk({}, False)
    is_finalized = int.from_bytes(header[4:8], byte_order) + CHUNK_HEADER_BYTES == file_size
    # A common mistake declares the size of the whole file as that of the data.
    is_truncated = file_size + CHUNK_HEADER_BYTES < size < min_placeholder and not is_finalized
    actual_size = _find_trailing_chunks(file, start, file_size, byte_order) - start
    corrections = {
        4: _encode_size(file_size - CHUNK_HEADER_BYTES, 4, byte_order),
        size_offset: _encode_size(actual_size, size_bytes, byte_order),
    }
    return DataChunk(corrections, is_truncated)


def find_w64_corrections(file: IO[bytes]) -> dict[int, bytes]:
    """Return the data size by its offset if the W64 `file` declares a placeholder, which FFmpeg would reject."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(MAX_W64_HEADER_BYTES)
    chunk_offset = header.find(W64_DATA_GUID)
    size_offset = chunk_offset + len(W64_DATA_GUID)
    declared_size = int.from_bytes(header[size_offset : size_offset + 8], "little")
    if chunk_offset < 0 or declared_size < MIN_PLACEHOLDER_SIZE << 32:
        return {}
    return {size_offset: _encode_size(file_size - chunk_offset, 8, "little")}


def _encode_size(size: int, byte_count: int, byte_order: ByteOrder) -> bytes:
    return min(size, (1 << 8 * byte_count) - 1).to_bytes(byte_count, byte_order)


def _iterate_chunks(file: IO[bytes], offset: int, byte_order: ByteOrder) -> Iterator[tuple[bytes, int, int]]:
    """Yield the id, content offset and declared size of each chunk from `offset` on."""
    while True:
        file.seek(offset)
        header = file.read(CHUNK_HEADER_BYTES)
        if len(header) < CHUNK_HEADER_BYTES or not any(header):
            return
        size = int.from_bytes(header[4:], byte_order)
        yield header[:4], offset + CHUNK_HEADER_BYTES, size
        offset += CHUNK_HEADER_BYTES + size + size % 2


def _is_trailer(file: IO[bytes], offset: int, file_size: int, byte_order: ByteOrder) -> bool:
    """Return whether the bytes from `offset` on are metadata or padding, as opposed to more samples."""
    if file_size - offset <= MAX_TRAILER_BYTES:
        return True
    for start in (offset, offset + 1):  # a pad byte may follow a chunk of odd size
        file.seek(start)
        header = file.read(CHUNK_HEADER_BYTES)
        is_within_file = start + int.from_bytes(header[4:], byte_order) <= file_size
        if TAG_SIGNATURE.match(header) or (CHUNK_ID.match(header) and is_within_file):
            return True
    file.seek(offset)
    return not any(block.translate(None, FILLER_BYTES) for block in iter(lambda: file.read(65536), b""))


def _find_trailing_chunks(file: IO[bytes], start: int, file_size: int, byte_order: ByteOrder) -> int:
    """Return the offset of the metadata chunks that end the file, or `file_size` if there are none."""
    tail_offset = file.seek(max(start, file_size - 65536))
    # The lookahead finds overlapping matches, since the last sample bytes may be letters too.
    for match in re.finditer(b"(?=%b)" % CHUNK_ID.pattern, file.read()):
        for chunk_id, offset, size in _iterate_chunks(file, tail_offset + match.start(), byte_order):
            if not CHUNK_ID.match(chunk_id):
                break
            if size and file_size - offset - size in (0, size % 2):
                return tail_offset + match.start()
    return file_size
