"""The output columns. The writers and the docs' tables follow from these."""

import pyarrow as pa

from planespotter.schemas.kinds import KINDS, TYPICAL_SIZE_M
from planespotter.schemas.sizes import SIZE_CLASSES


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"meaning": meaning})


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return a table with exactly these columns. Those that an earlier format lacked are null."""
    columns = [
        table[each.name] if each.name in table.column_names else pa.nulls(len(table), each.type)
        for each in schema
    ]
    return pa.table(columns, schema=schema)


def meanings(schema: pa.Schema) -> dict[str, str]:
    return {field.name: field.metadata[b"meaning"].decode() for field in schema}


_SCENE = column("scene", pa.string(), "The scene's path or URI, without any access token")
_ACQUIRED = column(
    "acquired", pa.timestamp("ms", "UTC"), "When it was imaged, in UTC; null if unknown"
)
_ACQUISITION = column("acquisition", pa.string(), "Shared by the scenes that show the same moment")

AIRCRAFT_SCHEMA = pa.schema(
    [
        column("id", pa.string(), "Unique in the folder, and the same in every rerun"),
        _SCENE,
        _ACQUIRED,
        _ACQUISITION,
        column(
            "score",
            pa.float64(),
            "The calibrated probability that it is an aircraft, which is higher near others",
        ),
        column("lon", pa.float64(), "The longitude of the box's centre"),
        column("lat", pa.float64(), "The latitude of the box's centre"),
        column(
            "heading_deg",
            pa.float64(),
            "Where the nose points, clockwise from true north; null if unclear",
        ),
        column("length_m", pa.float64(), "Nose to tail; null if unclear"),
        column("wingspan_m", pa.float64(), "Tip to tip; null if unclear"),
        column(
            "kind",
            pa.string(),
            f"One of {', '.join(f'`{kind}`' for kind in KINDS)}; null where the pixels cannot tell",
        ),
        column("colour", pa.string(), "Its fuselage's colour in the image, as `#rrggbb`"),
        column("ground_colour", pa.string(), "The colour of the ground round it"),
        column("truncated", pa.bool_(), "Whether it reaches the edge of the imaged ground"),
        column("airport", pa.string(), "The code of the extent that it stands in, or null"),
        column("model", pa.string(), "The identity of the model that found it"),
        column("geometry", pa.binary(), "The box along the image's axes, about a pixel clear"),
    ]
)

FOUND_SCHEMA = pa.schema(
    field
    for field in AIRCRAFT_SCHEMA
    if field.name not in ("id", "scene", "acquired", "acquisition", "airport", "model")
)
"""The columns that come from the pixels alone, and that a stored part holds."""

REVIEW = column("review", pa.string(), "`accepted`, `edited` or `added`; null if not reviewed")
REVIEWED_SCHEMA = AIRCRAFT_SCHEMA.insert(AIRCRAFT_SCHEMA.get_field_index("geometry"), REVIEW)

SCENES_SCHEMA = pa.schema(
    [
        _SCENE,
        column(
            "status",
            pa.string(),
            "`done`, `failed` (unreadable) or `unsuitable` (readable, but not searched)",
        ),
        column("reason", pa.string(), "Why it is not `done`, or what was assumed to search it"),
        _ACQUIRED,
        _ACQUISITION,
        column("gsd_m", pa.float64(), "The longer side of its central pixel, on the ground"),
        column("smallest_m", pa.float64(), "The size from which its aircraft are found reliably"),
        column("bands", pa.string(), "The bands that were read as red, green and blue, or as grey"),
        column("searched_km2", pa.float64(), "The area of `geometry`"),
        column(
            "cloud_share",
            pa.float64(),
            "The share of its imaged ground under cloud; null without a mask",
        ),
        column("aircraft", pa.int64(), "Its rows in `aircraft.parquet`; null unless it is `done`"),
        column(
            "model",
            pa.string(),
            "The model that searched it; more than one marks a break in the series",
        ),
        column("cloud_cover", pa.float64(), "Its catalog's `eo:cloud_cover`, in percent"),
        column("source", pa.string(), "The platform or product, where known"),
        column("strip", pa.string(), "The vendor's or your own name for the acquisition"),
        column(
            "has_time", pa.bool_(), "Whether `acquired` gives the time of day as well as the date"
        ),
        column(
            "strikes", pa.int64(), "The runs in a row in which it failed; at 3 it is quarantined"
        ),
        column("stamp", pa.string(), "Bookkeeping: a digest of its files' sizes and versions"),
        column("fingerprint", pa.string(), "Bookkeeping: names its stored part, wherever it moves"),
        column(
            "search", pa.string(), "Bookkeeping: names the model and settings of its stored part"
        ),
        column(
            "id_seed", pa.string(), "Bookkeeping: the name from which its aircraft's ids derive"
        ),
        column(
            "partition",
            pa.int64(),
            "Bookkeeping: which file of a partitioned `aircraft.parquet` holds its aircraft",
        ),
        column("crs", pa.string(), "Bookkeeping: the `--crs` that it was placed with"),
        column("dated_by_user", pa.bool_(), "Bookkeeping: whether `--dates` gave its timing"),
        column("pixel_digest", pa.string(), "Bookkeeping: the same for copies of one image"),
        column(
            "arrival", pa.int64(), "Bookkeeping: higher for an image that reached the folder later"
        ),
        column("same_image", pa.string(), "Bookkeeping: its earlier fingerprints"),
        column(
            "other_images",
            pa.string(),
            "Bookkeeping: the fingerprints of other images that its file once held",
        ),
        column(
            "cloud",
            pa.binary(),
            "Bookkeeping: the cloud found in its pixels, as WKB; null if it has a mask",
        ),
        column("extent", pa.binary(), "Bookkeeping: its whole frame, as WKB"),
        column(
            "area",
            pa.binary(),
            "Bookkeeping: the areas of interest searched so far, as WKB; null for all",
        ),
        column(
            "geometry",
            pa.binary(),
            "The ground really searched: imaged, in the area of interest, and clear",
        ),
    ]
)

COUNTS_SCHEMA = pa.schema(
    [
        column(
            "airport",
            pa.string(),
            "Its code; null for a site, which is a group of aircraft outside every extent",
        ),
        column("name", pa.string(), "The airport's name, or the site's, which gives its place"),
        _ACQUIRED,
        _ACQUISITION,
        column("aircraft", pa.int64(), "The sum of the classes; null if any of them is"),
        *(
            column(
                each.name,
                pa.int64(),
                f"Aircraft {each.meaning}; null unless `smallest_m` is {each.typical_m} or less",
            )
            for each in SIZE_CLASSES
        ),
        column("found", pa.int64(), "Every aircraft found, even in classes too small to count"),
        column("view", pa.string(), "`good`, or `partial` if the counts are only lower bounds"),
        column("why_partial", pa.string(), "What a partial view missed"),
        *(
            column(
                f"kind_{kind}",
                pa.int64(),
                f"Aircraft of the kind `{kind}`; null unless `smallest_m` is {size} or less",
            )
            for kind, size in TYPICAL_SIZE_M.items()
        ),
        column("reviewed", pa.int64(), "How many of those found a reviewer has confirmed"),
        column(
            "share_searched",
            pa.float64(),
            "The share of the parking ground that was imaged and clear",
        ),
        column(
            "cloud_known",
            pa.bool_(),
            "False if a scene had no cloud mask, so cloud was found from its pixels",
        ),
        column(
            "smallest_m",
            pa.float64(),
            "The size from which aircraft are found on 95% of that ground",
        ),
        column("model", pa.string(), "The model, or models, that searched it"),
        column("lon", pa.float64(), "The longitude of the airport or site"),
        column("lat", pa.float64(), "Its latitude"),
    ]
)

CHANGE_SCHEMA = pa.schema(
    [
        column("change", pa.string(), "`arrived`, `left` or `stayed`"),
        column("airport", pa.string(), "The extent that it stands in, or null"),
        column("name", pa.string(), "The airport's or the site's name"),
        column("acquired_before", _ACQUIRED.type, "When the earlier view was imaged"),
        column("acquired_after", _ACQUIRED.type, "When the later one was"),
        column("size_class", pa.string(), "As in the counts"),
        column("id_before", pa.string(), "Its `id` in the earlier view; null if it arrived"),
        column("id_after", pa.string(), "Its `id` in the later view; null if it left"),
        *map(AIRCRAFT_SCHEMA.field, ("score", "kind", "heading_deg", "length_m", "wingspan_m")),
        column("offset_east_m", pa.float64(), "How far east the later view puts the same ground"),
        column("offset_north_m", pa.float64(), "And how far north"),
        column(
            "offset_from", pa.string(), "`imagery`, `aircraft`, or null where neither could tell"
        ),
        column("geometry", pa.binary(), "Its box in the later view, or in the earlier if it left"),
    ]
)
