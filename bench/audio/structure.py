"""Evidence in a container's structure that a file was truncated or concatenated, which FFmpeg does not report."""

import os
from typing import IO

from bench.audio.chunks import MIN_PLACEHOLDER_SIZE, ByteOrder, inspect_data_chunk

OGG_HEADER_BYTES = 27
OGG_SERIAL_NUMBER = slice(14, 18)
MAX_OGG_PAGE_BYTES = 65307
MATROSKA_PARENT_IDS = (0x18538067, 0x1F43B675)  # Segment and Cluster
FLV_TAG_HEADER_BYTES = 11
MP4_MEDIA_BOXES = (b"mdat", b"moof")
# Layer III bit rates in kbit/s, by the index in the frame header.
MPEG1_BIT_RATES = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MPEG2_BIT_RATES = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


def is_container_truncated(file: IO[bytes], demuxer: str) -> bool:
    """Return whether the last chunk, page, element or box of `file` extends past its end."""
    file_size = file.seek(0, os.SEEK_END)
    match demuxer:
        case "wav" | "aiff":
            chunk = inspect_data_chunk(file)
            return bool(chunk and chunk.is_truncated)
        case "ogg":
            return _is_ogg_truncated(file)
        case "matroska":
            return _is_matroska_truncated(file, file_size)
        case "mov":
            return _is_mp4_truncated(file, file_size)
        case "caf":
            return _is_caf_truncated(file, file_size)
        case "avi":
            return file_size < _read_integer(file, 4, 4, "little") < MIN_PLACEHOLDER_SIZE
        case "w64":
            return file_size < _read_integer(file, 16, 8, "little") < MIN_PLACEHOLDER_SIZE << 32
        case "flv":  # each tag is followed by its own size
            tag_size = _read_integer(file, file_size - 4, 4, "big")
            data_size = _read_integer(file, max(0, file_size - 4 - tag_size) + 1, 3, "big")
            return tag_size != FLV_TAG_HEADER_BYTES + data_size
    return False


def is_partial_mp3_frame(packet: bytes, sample_rate: int) -> bool:
    """Return whether `packet` starts with a Layer III header that declares more bytes than it has."""
    if len(packet) < 4 or packet[0] != 0xFF or packet[1] & 0xE6 != 0xE2:
        return False
    is_mpeg1 = sample_rate >= 32000
    bit_rate = 1000 * (MPEG1_BIT_RATES if is_mpeg1 else MPEG2_BIT_RATES)[packet[2] >> 4]
    return len(packet) < (144 if is_mpeg1 else 72) * bit_rate // sample_rate


def is_ogg_chained(file: IO[bytes]) -> bool:
    """Return whether the file ends in another logical stream than it starts with, whose timestamps restart at 0."""
    last_page = _read_last_ogg_page(file)
    file.seek(0)
    return file.read(OGG_HEADER_BYTES)[OGG_SERIAL_NUMBER] != last_page[OGG_SERIAL_NUMBER]


def _read_last_ogg_page(file: IO[bytes]) -> bytes:
    """Return the bytes from the last page header on, or none if there is no header near the end."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_OGG_PAGE_BYTES))
    _, signature, remainder = file.read().rpartition(b"OggS\0")
    return signature + remainder if signature else b""


def _read_integer(file: IO[bytes], offset: int, byte_count: int, byte_order: ByteOrder) -> int:
    file.seek(offset)
    return int.from_bytes(file.read(byte_count), byte_order)


def _is_caf_truncated(file: IO[bytes], file_size: int) -> bool:
    offset = 8
    while offset + 12 <= file_size:
        offset += 12 + _read_integer(file, offset + 4, 8, "big")
    return file_size < offset < MIN_PLACEHOLDER_SIZE << 32


def _is_ogg_truncated(file: IO[bytes]) -> bool:
    """The end-of-stream flag is no evidence: live recorders do not set it."""
    page = _read_last_ogg_page(file)
    if len(page) < OGG_HEADER_BYTES:
        return bool(page)
    body_offset = OGG_HEADER_BYTES + page[OGG_HEADER_BYTES - 1]
    return len(page) < body_offset + sum(page[OGG_HEADER_BYTES:body_offset])


def _is_matroska_truncated(file: IO[bytes], file_size: int) -> bool:
    offset = 0
    while offset < file_size:
        file.seek(offset)
        header = file.read(12).ljust(12, b"\x80")
        # The leading zero bits of a variable-length integer give its length.
        id_length = 9 - header[0].bit_length()
        size_length = 9 - header[id_length].bit_length()
        if id_length > 4 or size_length > 8:  # padding, or not an element
            return False
        element_id = int.from_bytes(header[:id_length])
        unknown_size = (1 << 7 * size_length) - 1
        size = int.from_bytes(header[id_length : id_length + size_length]) & unknown_size
        offset += id_length + size_length
        if size == unknown_size and element_id in MATROSKA_PARENT_IDS:  # a live recording: check the children
            continue
        offset += size
        if element_id == MATROSKA_PARENT_IDS[0] and size:
            break
    return offset > file_size


def _is_mp4_truncated(file: IO[bytes], file_size: int) -> bool:
    offset, box_type = 0, b""
    while offset + 8 <= file_size:
        file.seek(offset)
        header = file.read(16)
        size, box_type = int.from_bytes(header[:4]), header[4:8]
        if size == 1:  # a 64-bit size follows
            size = int.from_bytes(header[8:])
        if size < 8:  # 0 means the rest of the file
            return False
        offset += size
    return offset > file_size and box_type in MP4_MEDIA_BOXES
