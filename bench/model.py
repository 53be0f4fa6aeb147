"""The public `Model` class, and `load_model`."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bench.arguments import CorpusSource, StrPath, build_experiment
from bench.evaluation.folds import MIN_SPEAKER_CLIPS
from bench.models.inputs.recordings import AudioInput, SampleRates, list_inputs
from bench.models.inputs.segmentation import Segmentation
from bench.models.prediction import list_value_columns, predict_clips
from bench.models.serialization import read_model, write_model
from bench.models.trained_model import TrainedModel
from bench.scoring.formatting import format_count
from bench.storage.locking import reserve_output_file
from bench.storage.table_files import write_file
from benchcore.errors import InputError

DEFAULT_TIMELINE_FILE = "timeline.html"
NO_DETECTOR_NOTE = "It has no threshold, so out_of_distribution is always false. Train again, on several speakers."


class Model(TrainedModel):
    """One featureset and one classifier, fitted on a whole corpus. `train` and `load_model` return an instance.

    Attributes:
        card: The model's settings, labels and provenance.
    """

    @classmethod
    def from_trained(cls, model: TrainedModel) -> Self:
        """Return `model` as an instance of this class."""
        return cls(*(getattr(model, field.name) for field in fields(model)))

    def __repr__(self) -> str:
        card = self.card
        names = card.classes if card.kind == "single-label" else card.targets
        corpus = f"{card.corpus} (synthetic speech)" if card.synthetic else card.corpus
        preprocessing, augmentation = (", ".join(steps) or "none" for steps in (card.preprocess, card.augment))
        lines = [
            f"{card.features} × {card.classifier}, {card.kind}: {', '.join(names)}.",
            f"Trained on {format_count(card.clips, 'clip')} by {format_count(card.speakers, 'speaker')} of {corpus}.",
            f"Preprocessing: {preprocessing}. Augmentation: {augmentation}.",
            *(f"Skipped {entry.file}: {entry.cause}." for entry in card.skipped),
        ]
        if card.auxiliary_corpora:
            lines += [*card.auxiliary_corpora, f"An auxiliary clip has the weight {card.auxiliary_weight:g}."]
        if not card.calibrated:
            lines.append("No speaker could be held out, so the probabilities are not calibrated.")
        if not self.outlier_detector:
            lines.append(NO_DETECTOR_NOTE)
        if card.aggregate:
            lines.append(f"For a corpus, it gives one prediction for each {card.aggregate}.")
        if card.normalize == "speaker":
            lines.append(
                f"To predict, it needs at least {MIN_SPEAKER_CLIPS} clips of each speaker, in varied emotions."
            )
        return "\n".join(lines)

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the model to a file that `load_model` reads.

        Args:
            path: The output file.
            overwrite: Allow replacing an existing file.

        Raises:
            InputError: `path` exists without `overwrite` or cannot be written, or the model cannot be serialised.
        """
        write_model(self, Path(path), overwrite)
        self.path = str(Path(path).expanduser().absolute())

    def predict(
        self,
        audio: AudioInput | Iterable[AudioInput] = (),
        *,
        sample_rate: SampleRates = None,
        corpus: CorpusSource | None = None,
        window: float | None = None,
        hop: float | None = None,
        vad: bool = False,
        keep_non_speech: bool = False,
        one_speaker: bool = False,
        report: StrPath | bool = False,
        overwrite: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """Predict labels with their probabilities, or ratings.

        Args:
            audio: A clip or a list of clips. Each is the path of a file or a directory, an open binary file or its
                bytes, or an array of integer or float samples of shape (sample_count,) or (sample_count,
                channel_count).
            sample_rate: Of the arrays, in Hz: one for all, or a list with one for each clip.
            corpus: A corpus directory, a manifest or a DataFrame, instead of `audio`.
            window: Score each recording, or with `vad` each speech segment, in windows of this many seconds.
            hop: Seconds between the starts of windows; by default `window`.
            vad: Detect the speech in each recording, and score each segment of it.
            keep_non_speech: Also score the clips and windows in which no speech is detected.
            one_speaker: All clips are by one speaker; for a model trained with `normalize="speaker"` or `aggregate`.
            report: An HTML file for the timeline of `vad` or `window`; True is timeline.html.
            overwrite: Allow `report` to replace a file.
            **options: The other options of `bench predict`, with `_` for `-`.

        Returns:
            A row for each clip, window or segment, in the order of `audio`. `file` is "array 3" for an array at that
            index. `out_of_distribution` is true where the audio is unlike the training audio. `attrs["skipped"]` has
            the cause for each clip that is omitted. If there is no speech, the table is empty. A model trained with
            `aggregate` gives a row for each group of a `corpus` instead, with `group` and `clip_count`.

        Raises:
            InputError: An option, the corpus or the shape of an array is invalid, or no clip is usable.
        """
        clips, segmentation = list_inputs(audio), Segmentation(window, hop, vad, keep_non_speech)
        experiment, _ = build_experiment("predict", corpus, None, options, clips)
        arguments = (self, experiment, clips if corpus is None else None, sample_rate, segmentation, one_speaker)
        if not report:
            return predict_clips(*arguments)
        if not segmentation.splits_recordings:
            raise InputError("--report draws the timeline of a recording. Add --vad or --window SECONDS.")
        path = Path(DEFAULT_TIMELINE_FILE if report is True else report)
        if path.suffix.lower() != ".html":
            raise InputError(f"The timeline is a web page, so the name {path} must end in .html.")
        with reserve_output_file(path, overwrite):
            table = predict_clips(*arguments)
            write_file(path, self._render_timeline(table).encode())
        return table

    def _render_timeline(self, predictions: pd.DataFrame) -> str:
        from bench.report.page.timeline import render_timeline

        card = self.card
        heading = f"Predictions of {card.features} × {card.classifier}, trained on {card.corpus}"
        return render_timeline(predictions, heading, card.kind, card.targets[0], list_value_columns(card))


def load_model(path: StrPath, plugin: Any = (), *, allow_plugin_changes: bool = False) -> Model:
    """Load a model that `train` saved. No code from the file is executed.

    Args:
        path: The model's file.
        plugin: The files, or the classes, of the plugins that it was trained with.
        allow_plugin_changes: Accept a plugin whose code or data files have changed since training.

    Returns:
        The model. A file of an earlier format is migrated in memory, and `save` writes the current format.

    Raises:
        InputError: The file is missing, damaged or of a newer format, or a plugin is missing or has changed.
    """
    return Model.from_trained(read_model(path, plugin, allow_plugin_changes=allow_plugin_changes))
