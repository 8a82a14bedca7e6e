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
    missed, scenes = set(truth.index), pd.read_parquet("thermal/scenes.parquet")
    acquisitions = {Path(row.scene).name: row.acquisition for row in scenes.itertuples()}
    while queued := client.get("/api/queue?everything=true").json()["next"]:
        (aircraft,) = queued
        shown = truth[(truth.scene == Path(aircraft["scene"]).name) & truth.index.isin(missed)]
        _, near, iou, _ = overlaps(
            shapely.polygons([aircraft["corners"]]), shown.geometry.to_numpy()
        )
        right = set(shown.index[near[iou > 0.5]][:1])
        client.post(
            "/api/decide", json=[{"id": aircraft["id"], "accept": bool(right)}]
        ).raise_for_status()
        missed -= right
    for row in truth.loc[sorted(missed)].itertuples():
        box = {"acquisition": acquisitions[row.scene], "corners": row.geometry.exterior.coords[:4]}
        client.post("/api/add", json=box).raise_for_status()


def follow(part, folder, monkeypatch):
    """Run one part's commands, and yield each one's name and what it printed."""
    parts = (ROOT / "docs/walkthrough.md").read_text().split("\n## ")
    blocks = re.findall(r"```sh\n(.*?)```", parts[0] + parts[part], re.S)
    monkeypatch.chdir(folder)
    for program, first, *rest in map(str.split, "".join(blocks).splitlines()):
        if program == "python":
            subprocess.run([sys.executable, ROOT / first, *rest], check=True)
        elif program == "cd":
            monkeypatch.chdir(first)
        elif first == "serve":
            with serving(*rest) as uri, httpx.Client(base_url=uri, timeout=60) as client:
                review(client, geopandas.read_file("week1-truth.gpkg").to_crs(4326))
        else:
            result = command(first, *rest)
            assert result.exit_code == 0
            yield first, result.stdout


def test_the_watch_list_gives_one_alert_and_one_lower_bound(tmp_path, monkeypatch):
    said = dict(follow(1, tmp_path, monkeypatch))
    alerts = json.loads(Path("results/alerts.json").read_text())
    assert {(each["airport"], each["direction"]) for each in alerts} == {("PMDY", "rise")}
    assert [(each["count"], each["usual"]) for each in alerts if not each["kind"]] == [(22, 9)]
    counts = pd.read_csv("results/counts.csv")
    assert list(counts.airport[counts["view"] == "partial"]) == ["PWAK"]
    assert ("at least" in said["count"], "PKMJ" in said["count"]) == (True, True)


def test_review_mends_the_counts_and_fine_tuning_improves_the_model(tmp_path, monkeypatch):
    counts = [
        list(pd.read_csv("thermal/counts.csv").found)
        for name, _ in follow(2, tmp_path, monkeypatch)
        if name == "count"
    ]
    truth = geopandas.read_file("week1-truth.gpkg")
    assert counts[0] != counts[1] == list(truth.groupby("scene").size())
    before, after = (
        json.loads(Path(name, "evaluation/evaluation.json").read_text())
        for name in ("before", "after")
    )
    assert after["ap50"] > before["ap50"] + 0.1
    assert after["f1"] > before["f1"] + 0.1
