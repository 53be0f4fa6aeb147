import pytest


@pytest.fixture
def mfcc_command(run_cli, corpus_manifest):
    """`bench run` with mfcc on the test corpus. It takes further arguments."""
    return lambda *arguments: run_cli("run", "--corpus", corpus_manifest, "--features", "mfcc", "--jobs", 1, *arguments)
