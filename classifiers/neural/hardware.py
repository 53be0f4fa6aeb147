"""The device and the precision that this computer offers. Importing torch takes seconds, so it is asked last."""

import ctypes
import sys
from pathlib import Path

from benchcore.errors import InputError

BFLOAT16_FEATURES = ("avx512_bf16", "amx_bf16")  # without one, bfloat16 is emulated, and slower than float32
CPU_INFO_PATH = Path("/proc/cpuinfo")
GPU_DEVICE_PATHS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # of NVIDIA, of AMD, and under WSL


def choose_device(device: str, precision: str) -> tuple[str, str]:
    """Return the values of --device and --precision, with "auto" resolved to the fastest that is available.

    For CUDA, this also makes cuDNN deterministic. Raises InputError if `device` is "cuda" and there is no GPU.
    """
    if precision == "int8":
        if device == "cuda":
            raise InputError("--precision int8 runs on a CPU, and so does a model trained with it. Omit --device cuda.")
        return "cpu", precision
    if device == "cuda" or (device == "auto" and _may_have_gpu()):
        import torch

        if torch.cuda.is_available():
            # By default cuDNN's gradients vary from run to run, and it truncates float32 to TF32.
            torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = True, False
            return "cuda", "float16" if precision == "auto" else precision
        if device == "cuda":
            raise InputError(
                "--device cuda: PyTorch finds no GPU. Check its build and the driver, or use --device cpu."
            )
    if precision == "auto":
        precision = "bfloat16" if _has_bfloat16() else "float32"
    return "cpu", precision


def _may_have_gpu() -> bool:
    """False only on Linux with neither a GPU's device file nor CUDA's driver library."""
    if sys.platform != "linux" or any(Path(path).exists() for path in GPU_DEVICE_PATHS):
        return True
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _has_bfloat16() -> bool:
    try:
        return not set(CPU_INFO_PATH.read_text().split()).isdisjoint(BFLOAT16_FEATURES)
    except OSError:  # not Linux
        import torch

        return any(map(torch.cpu.get_capabilities().get, BFLOAT16_FEATURES))
