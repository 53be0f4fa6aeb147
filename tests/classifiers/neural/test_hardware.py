import sys
from types import SimpleNamespace

import pytest

from benchcore.errors import InputError
from classifiers.neural import hardware

torch = pytest.importorskip("torch", reason="PyTorch is not installed")


@pytest.mark.parametrize("has_cpu_info", [True, False])
@pytest.mark.parametrize(("feature", "expected"), [("avx512_bf16", "bfloat16"), ("avx2", "float32")])
def test_bfloat16_requires_cpu_support(monkeypatch, tmp_path, has_cpu_info, feature, expected):
    monkeypatch.setattr(hardware, "CPU_INFO_PATH", tmp_path / "cpuinfo")
    if has_cpu_info:
        hardware.CPU_INFO_PATH.write_text(f"flags\t: fpu {feature} sse\n")
    else:
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {feature: True})
    assert hardware.choose_device("cpu", "auto") == ("cpu", expected)


def test_automatic_device_agrees_with_torch():
    assert (hardware.choose_device("auto", "float32")[0] == "cuda") == torch.cuda.is_available()


@pytest.mark.parametrize("has_device_file", [True, False])
def test_gpu_is_chosen_by_device_file_or_driver_library(monkeypatch, tmp_path, has_device_file):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends, "cudnn", SimpleNamespace())
    monkeypatch.setattr(hardware, "GPU_DEVICE_PATHS", [tmp_path] if has_device_file else [])
    if not has_device_file:
        monkeypatch.setattr(hardware, "ctypes", SimpleNamespace(CDLL=str))
    assert hardware.choose_device("auto", "auto") == ("cuda", "float16")
    assert vars(torch.backends.cudnn) == {"deterministic": True, "allow_tf32": False}


def test_missing_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="finds no GPU"):
        hardware.choose_device("cuda", "auto")


@pytest.mark.skipif(hardware._may_have_gpu(), reason="there may be a GPU")
def test_cpu_is_chosen_without_importing_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert hardware.choose_device("auto", "auto")[0] == "cpu"
