"""Praat's TextGrid files, read by Praat: long, short, chronological or binary, in any of its encodings."""

from pathlib import Path

from bench.corpora.readers.annotations.base import AnnotationReader
from bench.corpora.readers.annotations.tiers import Annotation, Interval, Tier
from benchcore.errors import InputError


class Textgrid(AnnotationReader):
    """Praat TextGrid files beside their recordings; each labelled interval is a clip"""

    file_pattern = r".*\.textgrid"

    def read_annotation(self, path: Path) -> Annotation:
        import parselmouth
        from parselmouth.praat import call

        try:
            grid = parselmouth.read(str(path))
        except parselmouth.PraatError as error:
            cause = " ".join(str(error).splitlines()[:2])
            raise InputError(f"{path} cannot be read as a TextGrid: {cause} Check that it opens in Praat.") from None
        if not isinstance(grid, parselmouth.TextGrid):
            raise InputError(f"{path} holds another Praat object than a TextGrid. Rename or remove it.")
        tiers = []
        for tier_number in range(1, call(grid, "Get number of tiers") + 1):
            if not call(grid, "Is interval tier", tier_number):
                continue
            intervals = []
            for number in range(1, call(grid, "Get number of intervals", tier_number) + 1):
                if text := call(grid, "Get label of interval", tier_number, number).strip():
                    start = call(grid, "Get start time of interval", tier_number, number)
                    end = call(grid, "Get end time of interval", tier_number, number)
                    intervals.append(Interval(start, end, text, f"interval {number}"))
            tiers.append(Tier(call(grid, "Get tier name", tier_number), intervals))
        return Annotation(tiers)
