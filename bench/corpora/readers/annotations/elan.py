"""ELAN's annotation files (EAF), which are XML."""

import math
import os
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bench.corpora.manifests.table_io import translate_os_error
from bench.corpora.readers.annotations.base import AnnotationReader
from bench.corpora.readers.annotations.tiers import Annotation, Interval, Tier
from benchcore.errors import InputError

type Bounds = tuple[float, float]  # seconds


class Elan(AnnotationReader):
    """ELAN .eaf files beside their recordings; each annotation is a clip, and a tier's participant its speaker"""

    file_pattern = r".*\.eaf"

    def read_annotation(self, path: Path) -> Annotation:
        try:
            with translate_os_error(path):
                document = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, ValueError, LookupError) as error:  # the latter two for its encoding
            raise InputError(f"{path} is not valid XML: {error}. Check that it opens in ELAN.") from None
        if document.tag != "ANNOTATION_DOCUMENT":
            raise InputError(f"{path} has the root {document.tag}, not ELAN's ANNOTATION_DOCUMENT. Remove it.")
        media = sorted(document.iter("MEDIA_DESCRIPTOR"), key=lambda item: "audio" not in item.get("MIME_TYPE", ""))
        # ELAN's time 0 lies at TIME_ORIGIN of a recording that was synchronised with others.
        origins = [_parse_milliseconds(path, descriptor, "TIME_ORIGIN", 0) for descriptor in media] or [0]
        media_paths = [
            Path(os.path.normpath(path.parent / _convert_url(url)))
            for descriptor, origin in zip(media, origins, strict=False)
            for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
            if origin == origins[0] and (url := descriptor.get(name))
        ]
        bounds = _read_bounds(path, document, origins[0])
        tiers = {tier.get("TIER_ID", ""): tier for tier in document.iter("TIER")}
        return Annotation(
            [Tier(name, _list_intervals(tier, bounds), _find_participant(tier, tiers)) for name, tier in tiers.items()],
            media_paths,
        )


def _convert_url(url: str) -> str:
    """Return the path of `url`. That of a network share becomes a local one, so only its file name is of use."""
    path = re.sub(r"^/+", "/", unquote(url.removeprefix("file:")).replace("\\", "/"))
    return path[1:] if path.startswith(("/./", "/../")) else path  # as older versions write a relative URL


def _parse_milliseconds(path: Path, element: Element, attribute: str, default: float) -> float:
    text = element.get(attribute)
    try:
        return float(text) / 1000 if text else default
    except ValueError:
        name = element.get("TIME_SLOT_ID", element.tag)
        raise InputError(f"{path}: the {attribute} of {name} is {text!r}. Write milliseconds.") from None


def _read_bounds(path: Path, document: Element, origin: float) -> dict[str, Bounds]:
    """Return the bounds of each annotation by its id. One on a dependent tier has those of the one it refers to."""
    times = {
        slot.get("TIME_SLOT_ID"): origin + _parse_milliseconds(path, slot, "TIME_VALUE", math.nan)
        for slot in document.iter("TIME_SLOT")
    }
    annotations = {element.get("ANNOTATION_ID", ""): element for element in document.iterfind("TIER/ANNOTATION/*")}
    bounds, tier_count = {}, len(document.findall("TIER"))
    for name, annotation in annotations.items():
        try:
            for _ in range(tier_count):  # ends a cycle of references
                if annotation.tag != "REF_ANNOTATION":
                    break
                annotation = annotations[annotation.attrib["ANNOTATION_REF"]]
            bounds[name] = (times[annotation.attrib["TIME_SLOT_REF1"]], times[annotation.attrib["TIME_SLOT_REF2"]])
        except KeyError as error:
            raise InputError(
                f"{path}: annotation {name} needs {error}, which the file lacks. Check that it opens in ELAN."
            ) from None
    return bounds


def _list_intervals(tier: Element, bounds: dict[str, Bounds]) -> list[Interval]:
    intervals = []
    for annotation in tier.iterfind("ANNOTATION/*"):
        if text := annotation.findtext("ANNOTATION_VALUE", "").strip():
            name = annotation.get("ANNOTATION_ID", "")
            intervals.append(Interval(*bounds[name], text, f"annotation {name}"))
    return intervals


def _find_participant(tier: Element, tiers: dict[str, Element]) -> str:
    """Return the participant of `tier`, or else of its nearest ancestor that has one."""
    for _ in tiers:
        if tier.get("PARTICIPANT", "").strip() or tier.get("PARENT_REF") not in tiers:
            break
        tier = tiers[tier.attrib["PARENT_REF"]]
    return tier.get("PARTICIPANT", "").strip()
