"""What the evaluated corpus has in common with the model's training clips."""

from typing import NamedTuple

import pandas as pd

from bench.corpora.speaker_ids import UNKNOWN_SPEAKER_PREFIX, format_examples
from bench.corpora.vocabulary import compute_value_key
from bench.extraction.store import FeatureStore
from bench.models.trained_model import TrainedModel
from benchcore.errors import InputError

REMEDY = "Leave them out with --where, or score the training corpus with `bench run`."


class SpeakerOverlap(NamedTuple):
    is_possible: bool  # the scores are then marked as speaker-dependent
    description: str  # sentences


def refuse_training_audio(model: TrainedModel, clips: pd.DataFrame, store: FeatureStore) -> None:
    """Raise InputError if `model` was trained on one of the usable `clips`, or on a copy of one."""
    if not model.training_audio:
        return
    if len(copy_ids := clips["id"][model.training_audio.find_copies(clips, store)]):
        raise InputError(
            f"The model was trained on {len(copy_ids):,} of these {len(clips):,} clips, or on copies of them: "
            f"{format_examples(sorted(copy_ids))}. {REMEDY}"
        )


def refuse_training_corpus(model: TrainedModel, digest: str) -> None:
    """Raise InputError for the `digest` of the training corpus, which is all that formats 1 and 2 store of it."""
    if digest == model.card.digest:
        raise InputError(f"The model was trained on exactly these clips. {REMEDY}")


def find_speaker_overlap(model: TrainedModel, speakers: pd.Series, shared_ids: str) -> SpeakerOverlap:
    """Compare the tested `speakers` with those of training. `shared_ids` is the option."""
    if not model.training_audio:
        cause = "This model file does not list its training clips or speakers, so an overlap cannot be excluded."
        remedy = "Train it again, or add --shared-ids different if it has met none of these speakers."
        return SpeakerOverlap(shared_ids != "different", cause if shared_ids else f"{cause} {remedy}")
    training_ids = model.training_audio.speaker_ids
    training_keys = set(map(_compute_speaker_key, training_ids))
    known_ids = [name for name in sorted(set(speakers)) if not name.startswith(UNKNOWN_SPEAKER_PREFIX)]
    common_ids = [name for name in known_ids if _compute_speaker_key(name) in training_keys]
    if common_ids:
        finding = f"Speaker ids that are also in its training corpus: {format_examples(common_ids)}."
        consequence = {
            "": "If they are other people, add --shared-ids different; otherwise leave them out with --where.",
            "same": "They are the same people.",
            "different": "They are other people.",
        }[shared_ids]
        return SpeakerOverlap(shared_ids != "different", f"{finding} {consequence}")
    if any(name.startswith(UNKNOWN_SPEAKER_PREFIX) for name in training_ids) and shared_ids != "different":
        return SpeakerOverlap(True, "Some of its training clips have no known speaker, who may be among these.")
    return SpeakerOverlap(False, "No clip and no speaker id is in its training corpus.")


def _compute_speaker_key(speaker_id: str) -> str:
    """Disregard the name of the corpus, which prefixes the ids of several corpora, and spellings such as 03 and 3."""
    return compute_value_key(speaker_id.rpartition("/")[2])
