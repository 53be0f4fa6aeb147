"""The audio file that a Kaldi or lhotse shell command decodes. The command is parsed, and never run."""

import re
import shlex
from pathlib import PurePosixPath
from typing import NamedTuple

# The options that change only the container or the sample format, with the number of arguments of each.
CONVERSION_OPTIONS = {
    "cat": {},
    "flac": dict.fromkeys(("-c", "-d", "-s", "-cd", "-dc", "-cds", "-dcs", "--decode", "--stdout", "--silent"), 0),
    "sph2pipe": {"-p": 0, "-f": 1, "-c": 1},
    "sox": {"-R": 0, "-G": 0, "-t": 1, "-r": 1, "-b": 1, "-c": 1, "-e": 1},
    "ffmpeg": dict.fromkeys(("-i", "-y", "-vn", "-nostdin", "-hide_banner"), 0)
    | dict.fromkeys(("-f", "-ar", "-ac", "-ab", "-acodec", "-threads", "-v", "-loglevel", "-map_channel"), 1),
}
STANDARD_STREAMS = ("-", "pipe:", "pipe:0", "pipe:1")
SHELL_SYNTAX = re.compile(r"[;&<>$`*?()]")


class AudioSource(NamedTuple):
    file: str
    channel_index: str = ""  # counted from 0; empty for the mixdown


def parse_audio_command(command: str) -> AudioSource | None:
    """Return the file that the pipeline `command` converts, or None if it may also cut, mix or change the audio."""
    if SHELL_SYNTAX.search(command):
        return None
    files, channel_index = [], ""
    for stage in command.strip().removesuffix("|").split("|"):
        try:
            executable, *arguments = shlex.split(stage) if re.search(r"""['"\\]""", stage) else stage.split()
        except ValueError:  # the stage is empty, or a quotation mark is not closed
            return None
        program = PurePosixPath(executable).name
        if program not in CONVERSION_OPTIONS:
            return None
        tokens, values = iter(arguments), {}
        for token in tokens:
            if token in CONVERSION_OPTIONS[program]:
                values[token] = next(tokens, "") if CONVERSION_OPTIONS[program][token] else ""
            elif token not in STANDARD_STREAMS:
                # An unknown option or an effect counts as a further file.
                files.append(token)
        # Before its input, sox's -r reinterprets the samples, which changes their speed.
        if program == "sox" and re.search(r"\s-r\s.*\s[^\s-]\S*\.\w+['\"]?\s", stage):
            return None
        channel = values.get("-c", "") if program == "sph2pipe" else values.get("-map_channel", "").rpartition(".")[2]
        if channel.isdecimal():
            channel_index = str(int(channel) - (program == "sph2pipe"))  # sph2pipe counts from 1
    return AudioSource(files[0], channel_index) if len(files) == 1 and not files[0].startswith("-") else None
