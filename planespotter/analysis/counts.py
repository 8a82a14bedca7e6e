"""Count the aircraft of each airport in each acquisition, and say how good the view was."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from planespotter.geo.airports import Airports
from planespotter.results.manifest import Entry
from planespotter.review.selection import Selection, sizes_m
from planespotter.schemas.columns import COUNTS_SCHEMA
from planespotter.schemas.sizes import SIZE_CLASSES, size_classes, visible

_KEY = ["place", "acquisition"]
_CLASSES = [each.name for each in SIZE_CLASSES]
_READ = ("scene", "lon", "lat", "length_m", "wingspan_m", "review", "geometry")
_ELSEWHERE = -1
_MOST_GROUND = 0.95  # a coarse scene that adds only a sliver does not spoil a sharp one's count


def count(selection: Selection, airports: Airports) -> pa.Table:
    """Return a row for each airport and acquisition with any ground searched or aircraft found."""
    found = _found(selection, airports)
    scenes = _scene_facts(selection.scenes)
    views = _views(scenes, airports, found)
    tallies = (
        found.join(scenes["acquisition"], on="scene").groupby(_KEY)[[*_CLASSES, "reviewed"]].sum()
    )
    rows = views.join(tallies, on=_KEY).fillna(dict.fromkeys(tallies.columns, 0))
    rows["found"] = rows[_CLASSES].sum(axis=1)
    rows[_CLASSES] = rows[_CLASSES].where(visible(rows["smallest_m"].to_numpy()))
    rows["aircraft"] = rows[_CLASSES].sum(axis=1, skipna=False)
    # Elsewhere's index is -1, which picks the null at the end.
    rows["airport"] = np.array([*airports.codes, None], object)[rows["place"]]
    rows["name"] = np.array([*airports.names, None], object)[rows["place"]]
    rows = rows.sort_values(["airport", "acquired", "acquisition"])
    return pa.Table.from_pandas(rows, COUNTS_SCHEMA, preserve_index=False).replace_schema_metadata()


def _found(selection: Selection, airports: Airports) -> pd.DataFrame:
    """Return the tallies of each place and scene, holding one partition at a time."""
    names, tallies = pa.array([entry.scene for entry in selection.scenes], pa.string()), []
    for table in selection.tables(_READ):
        classes = size_classes(sizes_m(table))
        columns = {
            "place": airports.locate(table["lon"].to_numpy(), table["lat"].to_numpy()),
            "scene": pc.index_in(table["scene"], names).to_numpy(),
            "reviewed": table["review"].is_valid().to_numpy(),
        } | {name: classes == index for index, name in enumerate(_CLASSES)}
        tallies.append(pd.DataFrame(columns).groupby(["place", "scene"], as_index=False).sum())
    return pd.concat(tallies)


def _scene_facts(scenes: Sequence[Entry]) -> pd.DataFrame:
    names = ("acquisition", "acquired", "smallest_m", "model", "cloud_share", "geometry")
    facts = pd.DataFrame({name: [getattr(entry, name) for entry in scenes] for name in names})
    return facts.assign(
        acquired=pd.to_datetime(facts["acquired"], utc=True),
        cloud_known=facts["cloud_share"].notna(),
    )


def _views(scenes: pd.DataFrame, airports: Airports, found: pd.DataFrame) -> pd.DataFrame:
    """Return what each acquisition saw of each place."""
    grounds = shapely.from_wkb(scenes["geometry"].to_numpy(object))
    place, scene = shapely.STRtree(grounds).query(airports.extents, predicate="intersects")
    touching = pd.DataFrame({"place": place, "scene": scene})
    pairs = pd.concat([touching, found[["place", "scene"]]]).drop_duplicates(ignore_index=True)
    extents = np.array([*airports.extents, None], object)[pairs["place"]]
    seen = grounds[pairs["scene"]]
    shapely.prepare(extents)
    crossing = ~shapely.contains(extents, seen) & (pairs["place"] != _ELSEWHERE).to_numpy()
    seen[crossing] = shapely.intersection(seen[crossing], extents[crossing])
    pairs = pairs.assign(seen=seen, area=shapely.area(seen)).join(scenes, on="scene")
    pairs = pairs.sort_values("smallest_m", kind="stable", ignore_index=True)
    groups = pairs.groupby(_KEY)
    views = groups.agg(
        acquired=("acquired", "min"),
        cloud_known=("cloud_known", "all"),
        area=("area", "first"),
        smallest_m=("smallest_m", "first"),
        model=("model", "first"),
    )
    columns = [pairs[name].to_numpy() for name in ("seen", "smallest_m", "model")]
    several = {key: rows for key, rows in groups.indices.items() if len(rows) > 1}
    if several:
        joint = [_jointly(*(column[rows] for column in columns)) for rows in several.values()]
        views.update(
            pd.DataFrame(joint, pd.MultiIndex.from_tuples(several), ["area", "smallest_m", "model"])
        )
    views = views.reset_index()
    whole = np.append(shapely.area(airports.extents), np.nan)[views["place"]]
    return views.assign(share_searched=(views["area"] / whole).clip(upper=1).round(4))


def _jointly(
    seen: np.ndarray, smallest_m: np.ndarray, models: np.ndarray
) -> tuple[float, float, str]:
    """Return the area, the smallest aircraft and the models of several scenes, sharpest first."""
    sizes = np.unique(smallest_m)
    areas = np.array([shapely.union_all(seen[smallest_m <= size]).area for size in sizes])
    return areas[-1], sizes[areas >= areas[-1] * _MOST_GROUND][0], " ".join(sorted(set(models)))
