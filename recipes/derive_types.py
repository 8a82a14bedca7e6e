"""Derive the table of aircraft types for synthetic data: derive_types.py TABLES OUT.csv.

Dimensions and layouts are from AllPlanes (mrciolino; Apache 2.0). How common a type is comes from
the FAA's Aircraft Characteristics Database, or else from the number built.
"""

import sys
from pathlib import Path

import pandas as pd

TYPES_OF_EACH_KIND = 40
OLDEST_MILITARY_YEAR = 1952
FLIGHTS_PER_AIRFRAME = 300  # in a year, which puts foreign types on the registered ones' scale
REAR_ENGINED_AIRLINERS = ("CRJ", "E13", "E14", "E45", "F28", "F70", "F100", "YK4", "BA11", "AJ27")
NOT_AEROPLANES = ("V22", "BQM34A")
LONG_NARROW_BODIES = ("B70", "B72", "B75", "DC8", "IL62", "T154", "VC10")


def kind_of(row: pd.Series) -> str:
    military = row.CMX == "M"
    if row.engine_type != "jet":
        if military and row.wingspan >= 28:
            return "military_large"
        turbine = row.description.endswith("T") and row.length >= (12, 10.5)[row.num_engines > 1]
        return "turboprop" if turbine or row.wingspan > 18 else "light"
    if military:
        return "fighter" if row.length < 24 else "military_large"
    if row.wingspan >= 43 and not row.ICAO.startswith(LONG_NARROW_BODIES):
        return "wide_body"
    small = row.length < (20 if "wings" in row.engine_position else 31)
    private = small or row.ICAO.startswith(("GL", "GA"))
    return (
        "business_jet"
        if private and not row.ICAO.startswith(REAR_ENGINED_AIRLINERS)
        else "narrow_body"
    )


def main(tables: Path, out: Path) -> None:
    types = pd.read_csv(tables / "allplanes.csv")
    faa = pd.read_csv(tables / "faa_aircraft.csv").groupby("ICAO_Code").sum(numeric_only=True)
    in_use = faa.Registration_Count + faa.TMFS_Operations_FY24 / FLIGHTS_PER_AIRFRAME
    dated = (types.CMX == "C") | (types.year_introduced >= OLDEST_MILITARY_YEAR)
    types = types[(dated | types.ICAO.isin(in_use.index)) & (types.length > 6)].copy()
    types = types[~types.ICAO.isin(NOT_AEROPLANES)]
    types["kind"] = types.apply(kind_of, axis=1)
    built = types.num_built.clip(1, 3000)
    common = types.ICAO.map(in_use).fillna(0) + built * (types.CMX == "M").map(
        {True: 1, False: 0.1}
    )
    table = pd.DataFrame(
        {
            "icao": types.ICAO,
            "kind": types.kind,
            # A root, or a few types would be all there is. Larger ones stand outdoors more.
            "weight": (common.pow(0.5) * types.length / 10).round().astype(int),
            "length_m": types.length.round(1),
            "span_m": types.wingspan.round(1),
            "propeller": (types.engine_type != "jet").astype(int),
            "engines": types.num_engines,
            "engines_at": types.engine_position.str.extract(r"(\w+)")[0],
            "wing": types.wing_position,
            "planform": types.wing_shape,
            "tail": types.tail_position,
            "fins": types.num_tail_fins,
            "tip_tanks": types.wingtip_tanks.astype(int),
            "canards": types.canards.astype(int),
        }
    )
    table = table.sort_values(["kind", "weight", "icao"], ascending=[True, False, True])
    table.groupby("kind").head(TYPES_OF_EACH_KIND).to_csv(out, index=False)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
