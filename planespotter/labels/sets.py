"""From what was read to images with aircraft: choose the classes, and check every label."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely

from planespotter.geo import areas, boxes
from planespotter.labels.classes import Meaning, check_chosen, choose_classes
from planespotter.labels.formats import read_labels
from planespotter.labels.records import Feature, Label, Labelled, Reading, Split
from planespotter.labels.sources import Source, confined, open_source
from planespotter.labels.vector import lay_on_scenes
from planespotter.schemas.arrays import Boxes, Indices
from planespotter.schemas.errors import UsageError
from planespotter.schemas.kinds import IGNORED, KINDS, UNKNOWN_KIND
from planespotter.storage import uris

_FEW_FAULTS, _FEW_SHARE = 2, 0.1
_LISTED_FAULTS = 10
_EVERY_SPLIT: tuple[Split | None, ...] = (None, "train", "val", "test")


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """An image, with every aircraft in it."""

    source: Source
    boxes: Boxes = field(default_factory=lambda: np.empty((0, 4)))
    kinds: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """Each one's index in KINDS, or UNKNOWN_KIND, or IGNORED."""
    split: Split | None = None
    gsd_m: float = np.nan
    area: shapely.Geometry | None = None

    @property
    def aircraft(self) -> int:
        return int((self.kinds != IGNORED).sum())


class LabelSet:
    """The labels in some files and folders, with each class placed."""

    def __init__(
        self, given: Sequence[Path], scenes: Sequence[str] = (), chosen: Sequence[str] = ()
    ) -> None:
        """Rasters among `given` are scenes too."""
        rasters = [
            each
            for each in given
            if each.is_file()
            and each.suffix.lower() in uris.RASTER_SUFFIXES
            and each.suffix.lower() != ".gpkg"
        ]
        self.name = ", ".join(map(str, given[:3])) + ", ..." * (len(given) > 3)
        self._given, self._scenes = (
            [each for each in given if each not in rasters],
            [*scenes, *map(str, rasters)],
        )
        self._readings = read_labels(self._given, self._scenes)
        self._meanings: dict[tuple[str, str], Meaning] = {}
        self._counts = Counter[tuple[str, str]]()
        for reading in self._readings:
            labels: list[Label | Feature] = [
                *reading.features,
                *(label for image in reading.images for label in image.labels),
            ]
            self._counts.update(counts := Counter((each.name, each.hint) for each in labels))
            self._meanings |= choose_classes(counts, chosen, self.name)
        check_chosen(chosen, (name for name, _ in self._counts))
        self._checked = Reading(faults=[fault for each in self._readings for fault in each.faults])

    @property
    def features(self) -> list[Feature]:
        """The vector layers' aircraft, with what is to be ignored."""
        return self._features("aircraft", "ignored")

    @property
    def area(self) -> shapely.Geometry | None:
        """The only ground that the vector layers label, if they say."""
        outlines = [each.shape for each in self._features("area")]
        return areas.merged(np.array(outlines, object)) if outlines else None

    @property
    def has_images(self) -> bool:
        return any(reading.images for reading in self._readings)

    def kind_of(self, label: Label | Feature) -> int:
        role, kind = self._meanings[label.name, label.hint]
        if role == "ignored" or getattr(label, "crowd", False):
            return IGNORED
        return KINDS.index(kind) if kind else UNKNOWN_KIND

    def images(
        self,
        splits: Collection[Split | None] = _EVERY_SPLIT,
        points: bool = False,
        vectors: bool = True,
    ) -> list[LabelledImage]:
        """Open the images of some splits. Raises UsageError if many labels cannot be used."""
        records = [image for reading in self._readings for image in reading.images]
        if vectors and (features := self._features("aircraft", "ignored", "ground")):
            named = sorted({each.scene for each in features if Path(each.scene).is_file()})
            folders = dict.fromkeys(
                str(each if each.is_dir() else each.parent) for each in self._given
            )
            records += lay_on_scenes(
                features, self.area, self._scenes or named or list(folders), self._checked
            )
        wanted = [record for record in _joined(records) if record.split in splits]
        images = list(filter(None, (self._opened(record, points) for record in wanted)))
        faults, usable = (
            self._checked.faults,
            sum(self._counts.values()) if not images else sum(len(each.labels) for each in records),
        )
        if faults and (
            not images
            or len(faults) > max(_FEW_FAULTS, _FEW_SHARE * usable)
            or len(faults) >= usable
        ):
            raise UsageError(
                f"{len(faults):,} labels cannot be used, which is too many to leave out. "
                f"The first: {faults[0]}"
            )
        return images

    def describe(self) -> list[str]:
        """Return lines that say what became of each class, and of anything that was not used."""
        totals = Counter[tuple[str, Meaning]]()
        for key, count in self._counts.items():
            totals[key[0] or "(no class)", self._meanings[key]] += count
        lines = [
            f"Class {name}: {count:,}, {meaning}."
            for (name, meaning), count in totals.most_common()
        ]
        images = [image for reading in self._readings for image in reading.images]
        if crowds := sum(label.crowd for image in images for label in image.labels):
            lines.append(
                f"{crowds:,} of those are marked `iscrowd`, and are neither aircraft nor ground."
            )
        return lines + [note for reading in self._readings for note in reading.notes]

    def warnings(self) -> list[str]:
        faults = self._checked.faults
        count = f"{len(faults):,} labels were" if len(faults) > 1 else "1 label was"
        return (
            [f"Warning: {count} left out.", *list(dict.fromkeys(faults))[:_LISTED_FAULTS]]
            if faults
            else []
        )

    def _features(self, *roles: str) -> list[Feature]:
        features = (each for reading in self._readings for each in reading.features)
        return [each for each in features if self._meanings[each.name, each.hint].role in roles]

    def _opened(self, record: Labelled, points: bool) -> LabelledImage | None:
        labels = [
            each
            for each in record.labels
            if self._meanings[each.name, each.hint].role in ("aircraft", "ignored")
        ]
        try:
            source = record.source or open_source(record.path)
            if record.size not in (None, size := (source.width, source.height)):
                raise UsageError(
                    "{}: it was labelled at {} x {} px, but is {} x {}.".format(
                        record.path, *record.size or (), *size
                    )
                )
        except UsageError as error:
            self._checked.faults += [str(error)] * max(len(labels), 1)
            return None
        drawn = np.array([each.box for each in labels]).reshape(-1, 4) * (
            size * 2 if record.in_fractions else 1
        )
        found, is_point = drawn.clip(0, size * 2), (boxes.sizes(drawn) == 0).all(axis=1)
        usable = (boxes.sizes(found) >= 1).all(axis=1) | (is_point & points)
        for label, point in ((labels[index], is_point[index]) for index in np.flatnonzero(~usable)):
            cause = (
                "it is a point. Draw a box or an outline round each aircraft"
                if point
                else f"the box is empty, or outside {record.path.name}"
            )
            self._checked.faults.append(f"{label.where}: {cause}.")
        kinds = np.array(list(map(self.kind_of, labels)), np.intp)[usable]
        # A label that was exported twice is one aircraft.
        first = np.sort(np.unique(found[usable].round(1), axis=0, return_index=True)[1])
        source = confined(source, record.area) if record.area else source
        return LabelledImage(
            source, found[usable][first], kinds[first], record.split, record.gsd_m, record.area
        )


def _joined(records: Sequence[Labelled]) -> list[Labelled]:
    """An image that several files label is one image. A test image stays a test image."""
    joined: dict[tuple[Path, bool], Labelled] = {}
    for record in records:
        if (first := joined.setdefault((record.path, record.in_fractions), record)) is not record:
            first.labels = first.labels + record.labels
            first.split = max(first.split, record.split, key=(None, "val", "train", "test").index)
    return list(joined.values())
