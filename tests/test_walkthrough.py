"""Runs the commands of docs/walkthrough.md as they are written."""

import json
import re
import subprocess
import sys
from pathlib import Path

import geopandas
import httpx
import pandas as pd
import shapely

from planespotter.geo.pairing import overlaps
from tests.kit.scenes import command
from tests.kit.servers import serving

ROOT = Path(__file__).parents[1]


def review(client, truth):
    """Decide as a careful analyst would, through the requests that the page makes."""
    missed = set(truth.index)
    while aircraft := client.get("/api/queue").json()["next"]:
        shown = truth[(truth.scene == Path(aircraft["scene"]).name) & truth.index.isin(missed)]
        _, near, iou, _ = overlaps(
            shapely.polygons([aircraft["corners"]]), shown.geometry.to_numpy()
        )
        right = set(shown.index[near[iou > 0.5]][:1])
        client.post(
            "/api/decide", json={"id": aircraft["id"], "accept": bool(right)}
        ).raise_for_status()
        missed -= right
    for row in truth.loc[sorted(missed)].itertuples():
        (look,) = client.get("/api/acquisitions", params={"containing": row.scene}).json()["listed"]
        box = {"acquisition": look["name"], "corners": row.geometry.exterior.coords[:4]}
        client.post("/api/add", json=box).raise_for_status()


def test_review_mends_the_counts_and_fine_tuning_improves_the_model(tmp_path, monkeypatch):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    counts = []
    for program, first, *rest in map(str.split, "".join(blocks).splitlines()):
        if program == "python":
            subprocess.run([sys.executable, ROOT / first, *rest], check=True)
        elif program == "cd":
            monkeypatch.chdir(first)
            truth = geopandas.read_file("week1-truth.gpkg").to_crs(4326)
        elif first == "serve":
            with serving(*rest) as uri, httpx.Client(base_url=uri, timeout=60) as client:
                review(client, truth)
        else:
            assert command(first, *rest).exit_code == 0
        if first == "count":
            counts.append(list(pd.read_csv("results/counts.csv").aircraft))

    assert counts[0] != counts[1] == list(truth.groupby("scene").size())
    before, after = (
        json.loads(Path(name, "evaluation/evaluation.json").read_text())
        for name in ("before", "after")
    )
    assert after["ap50"] > before["ap50"] + 0.1
    assert after["f1"] > before["f1"] + 0.1
