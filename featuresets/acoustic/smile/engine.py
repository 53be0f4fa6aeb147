"""openSMILE's C API, below its Python wrapper, which parses the configuration again for each clip."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from featuresets.acoustic.smile.binding import get_config_path, load_binding

SOURCE, SINK = "extsource", "extsink"  # the components that `SHARED_CONFIGS` declare
SHARED_CONFIGS = {  # by the option that includes each; these are the wrapper's choices
    "source": "standard_external_wave_input.conf.inc",
    "sink": "standard_external_data_output_single.conf.inc",
    "bufferModeRbConf": "BufferModeRb.conf.inc",
    "frameModeFunctionalsConf": "FrameModeFunctionals.conf.inc",
}

_engines: dict[tuple[str, int, Path | None, int], Engine] = {}  # by the arguments of `Engine`, and by thread


class LogMessage(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("level", ctypes.c_int), ("text", ctypes.c_char_p), ("module", ctypes.c_char_p)]


LogCallback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, LogMessage, ctypes.c_void_p)


class Engine:
    """One instance of openSMILE for many clips. It is unusable after an exception.

    It runs openSMILE's file `config`, or else `config_path`, which can include that file through the option `stock`.
    """

    def __init__(self, config: str, sample_rate: int, config_path: Path | None) -> None:
        stock_path = get_config_path(config)
        options = {option: get_config_path(f"shared/{name}") for option, name in SHARED_CONFIGS.items()}
        settings = {"stock": stock_path, "sampleRate": sample_rate, "nBits": 16, "sinkLevel": "func"}
        self._binding = load_binding()
        self._smile = self._binding.OpenSMILE()
        self._smile.initialize(str(config_path or stock_path), options | settings, loglevel=1)
        # If a buffer cannot grow, openSMILE only logs that, and returns the features of the frames so far.
        self._is_out_of_memory = False
        self._log_callback = LogCallback(self._read_log)
        self._handle = ctypes.c_void_p(self._smile._smileobj)
        self._binding.smileapi.smile_set_log_callback(self._handle, self._log_callback, None)

    def list_output_names(self) -> list[str]:
        """Return the name of each value in a vector of the sink."""
        output_count = self._smile.external_sink_get_num_elements(SINK)
        return [self._smile.external_sink_get_element_name(SINK, index) for index in range(output_count)]

    def compute_outputs(self, samples: np.ndarray | None = None, **frames_by_source: np.ndarray) -> np.ndarray:
        """Return the sink's vectors, concatenated, and reset the instance for the next clip.

        `samples` are int16. Each external source of frames gets a float32 array of shape (frame_count, width).
        Raises MemoryError if any input was not analysed.
        """
        outputs = bytearray()

        @self._binding.ExternalSinkCallback  # its own callback would build an array for each frame
        def append_vector(address: Any, length: int, parameter: None) -> int:
            outputs.extend(ctypes.string_at(address, length * ctypes.sizeof(ctypes.c_float)))
            return 1

        self._binding.smileapi.smile_extsink_set_data_callback(self._handle, SINK.encode(), append_vector, None)
        try:
            is_written = [self._write_frames(name, frames) for name, frames in frames_by_source.items()]
            if samples is not None:
                is_written.append(self._smile.external_audio_source_write_data(SOURCE, samples.tobytes()))
                self._smile.external_audio_source_set_eoi(SOURCE)
            self._smile.run()
        except self._binding.OpenSmileException as error:
            if not self._is_out_of_memory and "Unknown exception" not in str(error):  # its text for std::bad_alloc
                raise
            self._is_out_of_memory = True
        if self._is_out_of_memory or not all(is_written):
            raise MemoryError("openSMILE cannot buffer all frames of the clip")
        self._smile.reset()
        return np.frombuffer(outputs, np.float32)

    def free_instance(self) -> None:
        self._smile.free()

    def _write_frames(self, source: str, frames: np.ndarray) -> bool:
        # The binding passes the address of a flat array, and its length as the number of frames.
        values = frames.ravel()
        is_written = not len(frames) or self._smile.external_source_write_data(source, values[: len(frames)])
        self._smile.external_source_set_eoi(source)
        return is_written

    def _read_log(self, handle: int, message: LogMessage, parameter: None) -> None:
        text = (message.text or b"").lower()
        if not self._is_out_of_memory and (b"out of memory" in text or b"memory error" in text):
            self._is_out_of_memory = True
            with suppress(Exception):  # raised outside a run
                self._smile.abort()  # otherwise it would fail the same allocation for every frame


@contextmanager
def use_engine(config: str, sample_rate: int, config_path: Path | None = None) -> Iterator[Engine]:
    """Yield this thread's `Engine` with these arguments. An exception frees it."""
    key = config, sample_rate, config_path, threading.get_ident()
    if key not in _engines:
        _engines[key] = Engine(config, sample_rate, config_path)
    try:
        yield _engines[key]
    except BaseException:
        _engines.pop(key).free_instance()
        raise
