import pandas as pd
import pytest

from bench.corpora.corpus import Corpus


@pytest.mark.parametrize("speakers", [[1, 2], ["a", 2], ["a", None]])
def test_reader_output_that_is_not_a_string_is_reported_by_column(speakers):
    corpus = Corpus("Example", pd.DataFrame({"id": ["x", "y"], "speaker": speakers}))
    with pytest.raises(TypeError, match="Column 'speaker' of Example"):
        corpus.check_strings()
