"""Tie each scene that could not be read to the places that it would have shown."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import shapely

from planespotter.analysis.places import Place
from planespotter.results.manifest import Entry
from planespotter.storage import uris


def failures_by_place(
    failed: Sequence[Entry], places: Sequence[Place], scenes_at: Mapping[int, Sequence[Entry]]
) -> dict[int, list[Entry]]:
    """A file too damaged to say where it lies goes by its strip, or by the scenes named like it."""
    tied, alike = defaultdict(list), defaultdict[object, set[int]](set)
    if any(not entry.extent for entry in failed):
        for place, scenes in scenes_at.items():
            for key in {key for scene in scenes for key in _keys(scene)}:
                alike[key].add(place)
    tree = shapely.STRtree([place.extent for place in places])
    codes = {place.code.lower(): index for index, place in enumerate(places) if place.code}
    for entry in failed:
        if entry.extent:
            found = tree.query(shapely.from_wkb(entry.extent), "intersects").tolist()
        else:
            named = [
                codes[word]
                for word in re.findall("[a-z0-9]{4,}", entry.scene.lower())
                if word in codes
            ]
            guesses = (alike[key] for key in _keys(entry))
            found = named[-1:] or next(
                (list(each) for each in guesses if _one_airport(each, places)), []
            )
        for place in found:
            tied[place].append(entry)
    return tied


def _one_airport(indices: set[int], places: Sequence[Place]) -> bool:
    """Its scenes may touch its neighbours too."""
    lonlat = [(places[each].lon, places[each].lat) for each in indices]
    return bool(lonlat) and shapely.multipoints(lonlat).envelope.length < 1


def _keys(entry: Entry) -> list[object]:
    """From the surest likeness to the loosest."""
    day, name = entry.acquired and entry.acquired.date(), uris.base_name(entry.scene)
    undated, pattern = (
        re.sub(r"\d{4}-?\d\d-?\d\d(\D?\d{4,6})?", "", entry.scene),
        re.sub(r"\d+", "", entry.scene),
    )
    folder = entry.scene.removesuffix(name)
    likenesses = (
        undated,
        (entry.strip, day) if entry.strip else None,
        (pattern, day),
        pattern,
        (folder, entry.source),
        folder,
    )
    return [(rank, each) for rank, each in enumerate(likenesses) if each]
