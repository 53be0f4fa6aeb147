import subprocess
import sys

from support import needs_torch


@needs_torch
def test_process_that_loaded_torch_exits_without_output():
    script = "from bench.cli import main; main(['--version']); import torch"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""


def test_help_loads_no_numerical_library():
    script = "import sys; from bench.cli import main; main([]); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
