"""Turn the edits made to an exported GeoPackage into review decisions."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyogrio
import shapely

from planespotter.results.geopackage import EXPORT_RECORD
from planespotter.review import corrections
from planespotter.review.deciding import checked_box, decision_on
from planespotter.review.journal import read_journal
from planespotter.review.selection import Selection
from planespotter.schemas.decisions import Corners, Decision
from planespotter.schemas.errors import UsageError
from planespotter.schemas.kinds import KINDS

_UNMOVED_DEG = 3e-7
Row = dict[str, Any]


def import_edits(selection: Selection, file: Path) -> Counter[str]:
    """Save a decision for each edit since the last import, or none if any is unclear."""
    features, exported, name = _read(file)
    known = {each for entry in selection.scenes for each in (entry.fingerprint, entry.acquisition)}
    if exported and not any(
        {row["fingerprint"], row["acquisition"]} & known for row in exported.values()
    ):
        raise UsageError(f"{file}: it was not exported from {selection.folder.uri}.")
    journal, reviewer = read_journal(selection.folder.uri), f"edits to export {name}"
    standing = {decision.subject: decision.model_dump() for decision in journal.standing()}
    imported = {
        each.subject: each
        for each in journal.in_force()
        if isinstance(each, Decision) and each.reviewer == reviewer
    }

    kept, added = _sorted_out(features, exported)
    wanted = []
    for identity, row in exported.items():
        feature, corners = kept.get(identity), corrections.corners_of(row["shape"])
        facts = (
            (feature or {}) | row | {"subject": identity, "corners": corners, "detected": corners}
        )
        facts = standing.get(identity) or facts
        if not feature:
            wanted.append(("deleted", decision_on(facts, accept=False)))
        elif (
            (moved := _has_moved(feature, row))
            or _kind(feature) != row["kind"]
            or identity in imported
        ):
            changes = {"corners": _corners(feature) if moved else corners, "kind": _kind(feature)}
            wanted.append(
                ("moved" if moved else "given a kind", decision_on(facts, accept=True, **changes))
            )
    wanted += _additions(added, name, {row["acquisition"] for row in exported.values()}, selection)
    present = {decision.subject for _, decision in wanted}
    wanted += [
        ("deleted", decision_on(each.model_dump(), accept=False))
        for subject, each in imported.items()
        if subject not in present
    ]

    def says(decision: Decision | None) -> object:
        return decision and (decision.confirms and (decision.corners, decision.kind))

    new = [(edit, each) for edit, each in wanted if says(each) != says(imported.get(each.subject))]
    if new:
        journal.write([decision for _, decision in new], reviewer)
    return Counter(edit for edit, _ in new)


def _read(file: Path) -> tuple[list[Row], dict[str, Row], str]:
    """Return the layer's features, the rows that were exported, and the export's name."""
    try:
        layers = set(pyogrio.list_layers(file)[:, 0])
        if not layers >= {"aircraft", EXPORT_RECORD}:
            raise UsageError(
                f"{file}: it has no record of what was exported, "
                "so a deleted aircraft cannot be told "
                "from one that was left out. Edit a .gpkg from `planespotter export` in place."
            )
        frame = pyogrio.read_dataframe(file, "aircraft", fid_as_index=True).to_crs(4326)
        record = pyogrio.read_arrow(file, EXPORT_RECORD)[1].to_pylist()
        name = pyogrio.read_info(file, EXPORT_RECORD)["layer_metadata"]["export"]
    except (RuntimeError, KeyError, TypeError) as error:
        raise UsageError(f"{file}: not a GeoPackage from `planespotter export`: {error}") from None
    table = frame.rename_geometry("shape").reset_index()
    features = table.astype(object).where(table.notna(), None).to_dict("records")
    exported = {row["id"]: row | {"shape": shapely.from_wkb(row["outline"])} for row in record}
    return [each for each in features if each["shape"]], exported, name


def _sorted_out(features: list[Row], exported: dict[str, Row]) -> tuple[dict[str, Row], list[Row]]:
    """A pasted copy has its original's id, so only the nearest to each exported box keeps it."""
    copies, added = defaultdict[str, list[Row]](list), list[Row]()
    for feature in features:
        (copies[feature["id"]] if feature.get("id") in exported else added).append(feature)
    for identity, group in copies.items():
        group.sort(
            key=lambda each: each["shape"].centroid.distance(exported[identity]["shape"].centroid)
        )
        added += group[1:]
    return {identity: group[0] for identity, group in copies.items()}, added


def _has_moved(feature: Row, row: Row) -> bool:
    return bool(shapely.hausdorff_distance(feature["shape"], row["shape"]) > _UNMOVED_DEG)


def _corners(feature: Row) -> Corners:
    try:
        return checked_box(corrections.corners_of(feature["shape"]))
    except ValueError as error:
        raise UsageError(
            f"Feature {feature['fid']}: {error}. Draw it again, or delete it."
        ) from None


def _kind(feature: Row) -> str | None:
    kind = re.sub(r"[\s-]+", "_", str(feature.get("kind") or "").strip().lower())
    if kind and kind not in KINDS:
        raise UsageError(
            f"Feature {feature['fid']}: `{feature['kind']}` is not a kind. "
            f"Use one of {', '.join(KINDS)}."
        )
    return kind or None


def _additions(
    features: list[Row], export: str, acquisitions: set[str], selection: Selection
) -> Iterator[tuple[str, Decision]]:
    """A new feature's date is in its attributes, or is that of the one image showing it."""
    for feature in features:
        corners, stated = _corners(feature), feature.get("acquired")
        showing = [
            entry
            for name in acquisitions or selection.index
            if (entry := selection.scene_under(name, corners))
        ]
        if named := feature.get("acquisition"):
            showing = list(filter(None, [selection.scene_under(named.strip(), corners)]))
        elif stated:
            showing = [
                each for each in showing if each.acquired and each.acquired.date() == stated.date()
            ]
        if len(showing) != 1:
            choices = ", ".join(sorted(each.acquisition for each in showing)[-5:])
            cause = (
                f"several dates show it. Set its `acquisition` to one, such as {choices}"
                if showing
                else "it lies outside the ground that its acquisition searched"
            )
            raise UsageError(f"Feature {feature['fid']}: {cause}.")
        facts = {
            "subject": hashlib.sha256(f"{export} {feature['fid']}".encode()).hexdigest()[:16],
            "corners": corners,
            "acquisition": showing[0].acquisition,
            "fingerprint": showing[0].fingerprint,
        }
        yield "added", decision_on(facts, accept=True, kind=_kind(feature))
