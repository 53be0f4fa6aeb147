import pytest


@pytest.fixture
def corpus_options(corpus_manifest):
    return "--corpus", str(corpus_manifest), "--features", "mfcc", "--jobs", "1"
