"""Detection of media files, and the FFmpeg demuxers that may read them."""

import mimetypes
import re
from pathlib import Path

# In order of preference when a corpus has a clip twice: lossless audio, lossy audio, video, headerless samples.
SUFFIXES = tuple(
    f".{extension}"
    for extensions in (
        "wav flac aiff aif aifc wave bwf rf64 w64 caf au snd sph nist wv ape tta tak shn voc sox",
        "ogg opus mp3 m4a m4b aac adts oga spx weba mka mp2 mpga wma ac3 eac3 dts amr awb 3ga gsm g722 dss ra",
        "mp4 m4v mov webm mkv avi flv wmv asf 3gp 3gpp 3g2 ogv mpg mpeg vob ts mts m2ts mxf dv rm",
        "pcm raw",
    )
    for extension in extensions.split()
)
# Self-contained formats only: a playlist or a concat script would make FFmpeg open the files and URLs that it lists.
DEMUXERS = (
    "wav,w64,flac,aiff,caf,au,nistsphere,wv,ape,tta,tak,shn,voc,sox,ircam,ogg,mp3,aac,loas,ac3,eac3,dts,amr,gsm,g722,"
    "dss,rm,mov,matroska,avi,flv,asf,mpeg,mpegts,mxf,dv,nut"
)
SIGNATURE_BYTES = 16
SIGNATURES = {
    "wav": rb"(?:RIFF|RIFX|RF64|BW64)....WAVE",
    "w64": rb"riff\x2e\x91\xcf\x11",
    "avi": rb"RIFF....AVI ",
    "aiff": rb"FORM....AIF[FC]",
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "mov": rb"....ftyp",
    "caf": rb"caff",
    "amr": rb"#!AMR",
    "nistsphere": rb"NIST_1A",
}


def detect_demuxer(header: bytes) -> str | None:
    """Return the demuxer for a file that starts with `header`, or None if FFmpeg has to probe the content."""
    return next((name for name, pattern in SIGNATURES.items() if re.match(pattern, header, re.DOTALL)), None)


def has_media_signature(path: Path) -> bool:
    """Return whether `path` starts as a media file does, and its suffix is not that of a document or an image."""
    media_type = mimetypes.guess_file_type(path)[0] or ""
    if media_type.startswith(("text/", "image/", "application/json")):
        return False
    try:
        if not path.is_file():  # opening a named pipe would block
            return False
        with path.open("rb", buffering=0) as file:
            header = file.read(SIGNATURE_BYTES)
    except OSError:
        return False
    is_mpeg_audio = re.match(rb"ID3[\x02-\x04]|\xff[\xe3\xf1\xf3\xf9\xfb]", header)
    return bool(detect_demuxer(header) or is_mpeg_audio)
