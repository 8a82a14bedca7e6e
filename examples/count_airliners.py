"""Count airliners scene by scene, in a Beam pipeline of your own: count_airliners.py INPUT..."""

import sys

import apache_beam as beam

from planespotter import DetectAircraft


def describe(scene: dict) -> str:
    if scene["status"] != "done":
        return f"{scene['scene']}: not searched: {scene['reason']}"
    lengths = [each["length_m"] for each in scene["aircraft"]]
    airliners = sum(length >= 30 for length in lengths if length)
    return (
        f"{scene['scene']}: {airliners} airliners among {len(lengths)} aircraft, "
        f"of which {lengths.count(None)} could not be measured"
    )


with beam.Pipeline("FnApiRunner") as pipeline:
    pipeline | beam.Create(sys.argv[1:]) | DetectAircraft() | beam.Map(describe) | beam.Map(print)
