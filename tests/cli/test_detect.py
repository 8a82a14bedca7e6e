import os
import pty
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import rasterio

from tests.kit.scenes import command, noise, process, write_scene


def test_help_imports_nothing_heavy():
    listing = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "planespotter", "detect", "--help"],
        capture_output=True,
        text=True,
    )
    imported = {line.split("|")[-1].strip() for line in listing.stderr.splitlines()}
    assert "--threshold" in listing.stdout
    assert "click" in imported
    assert not imported & {"numpy", "tensorflow", "apache_beam", "rasterio"}


def test_each_bad_file_gets_one_line_and_the_rest_finish(airport, airport_file, tmp_path):
    (tmp_path / "text.tif").write_text("not a raster")
    (tmp_path / "empty.tif").touch()
    (tmp_path / "cut.tif").write_bytes(airport_file.read_bytes()[:-5000])
    damaged = write_scene(tmp_path / "damaged.tif", airport.pixels, tiled=True, compress="deflate")
    with rasterio.open(damaged) as raster:
        last_tile = int(raster.get_tag_item("BLOCK_OFFSET_4_4", "TIFF", bidx=1))
    with damaged.open("r+b") as file:
        file.seek(last_tile)
        file.write(bytes(64))
    result = process(
        "detect",
        tmp_path,
        airport_file,
        tmp_path / "gone.tif",
        "-o",
        tmp_path / "out",
        capture_output=True,
    )
    causes = {
        "cut": "truncated",
        "damaged": "damaged:",
        "empty": "is empty",
        "gone": "no such file",
        "text": "not a raster",
    }
    assert result.returncode == 3
    for line, (name, cause) in zip(result.stderr.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"{tmp_path / name}.tif: ")
        assert cause in line
    assert result.stdout.startswith("6 scenes: 1 done, 5 failed.\n22 aircraft on 0.41 km2")
    assert pd.read_parquet(tmp_path / "out" / "scenes.parquet").status.value_counts().to_dict() == {
        "failed": 5,
        "done": 1,
    }


def test_a_terminal_gets_a_progress_bar(airport_file, tmp_path):
    ours, theirs = pty.openpty()
    process(
        "detect",
        airport_file,
        "-o",
        tmp_path,
        stdout=theirs,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        while b"Results are in" not in shown:
            shown += terminal.read(4096)
    assert b"Searching blocks" in shown


def test_nothing_done_exits_with_1(tmp_path):
    assert (
        command(
            "detect", write_scene(tmp_path / "a.tif", noise(), crs=None), "-o", tmp_path / "out"
        ).exit_code
        == 1
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--threshold", "50"], "from 0 to 1"),
        (["--tile-size", "8"], "choose from"),
        (["--workers", "0"], "choose from"),
        (["--bands", "0,1,2"], "counted from 1"),
        (["--bands", "rgb"], "band numbers"),
        (["--crs", "EPSG:0"], "not a known CRS"),
        (["--treshold", "0.5"], "--treshold: not an option"),
        (["--runner", "Nonesuch"], "Nonesuch"),
        (["--aoi", __file__], "not a vector file"),
        (["--include", "*.jp2"], "leave none"),
        (["-o", f"{__file__}/out"], "cannot write"),
    ],
)
def test_wrong_usage_exits_with_2(airport_file, tmp_path, words, cause):
    result = command("detect", airport_file, "-o", tmp_path / "out", *words)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_the_direct_runner_runs_offline(airport_file, tmp_path):
    assert (
        command("detect", "--runner", "DirectRunner", airport_file, "-o", tmp_path).exit_code == 0
    )


def test_a_dry_run_writes_nothing(airport_file, tmp_path):
    result = command("detect", airport_file, "-o", tmp_path / "out", "--dry-run")
    assert re.search(
        r"search 1 scene;.*\n.* 0.41 km2 in 6 tiles: about [\d.]+ MB.*core-hours", result.stdout
    )
    assert not (tmp_path / "out").exists()


def test_a_name_cannot_control_the_terminal(tmp_path):
    assert (
        "\\x1b[2J\\n"
        in command("detect", tmp_path / "a\x1b[2J\n.tif", "-o", tmp_path / "out").stderr
    )


def test_signed_addresses_are_read_by_range_and_stay_secret(airport_file, tmp_path, web):
    shutil.copy(airport_file, tmp_path)
    (tmp_path / "cut.tif").write_bytes(airport_file.read_bytes()[:300])
    inputs = [
        f"{web.url}/{name}?X-Goog-Signature=SECRET%2Fx"
        for name in ("airport.tif", "cut.tif", "gone.tif", "gone.json")
    ]
    result = process("detect", *inputs, "-o", tmp_path / "out", capture_output=True)
    assert result.stdout.startswith("4 scenes: 1 done, 3 failed.\n22 aircraft")
    reads = [request for request in web.requests if request[0] == "GET" and "airport" in request[1]]
    assert all(path.endswith("SECRET%2Fx") and span for _, path, span in reads)
    tables = [pd.read_parquet(file).to_csv() for file in (tmp_path / "out").rglob("*.parquet")]
    texts = [file.read_text() for file in (tmp_path / "out").glob("*json")]
    assert "SECRET" not in "".join([result.stdout, result.stderr, *tables, *texts])


def test_inspect_explains_and_previews(airport, tmp_path):
    scene = write_scene(tmp_path / "deep.tif", airport.pixels.astype("uint16") * 8, driver="COG")
    shown = command("inspect", scene, tmp_path / "gone.tif", "--preview", tmp_path / "seen").stdout
    for fact in (
        "0.5002 m a pixel",
        "1, 2, 3, assuming",
        "gamma",
        "0.50 m, 1.00 m, 2.00 m, from its own pixels",
        "4 + 1 + 1 of 1024 px",
        "no such file",
    ):
        assert fact in shown
    assert len(list((tmp_path / "seen").glob("deep-*.png"))) == 1


def test_the_demo_says_that_it_is_drawn(tmp_path):
    result = command("demo", "-o", tmp_path)
    assert (result.exit_code, "not real imagery" in result.stdout) == (0, True)
    assert (tmp_path / "result.png").exists()


def test_a_missing_extra_is_named(airport_file, tmp_path, monkeypatch):
    for name in ("dask", "distributed", "apache_beam.runners.dask.dask_runner"):
        monkeypatch.setitem(sys.modules, name, None)
    result = command("detect", airport_file, "-o", tmp_path, "--runner", "DaskRunner")
    assert (result.exit_code, "`dask` extra" in result.stderr) == (2, True)


def test_a_reader_that_stops_early_is_no_error(airport_file):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        assert process("inspect", airport_file, stdout=pipe, stderr=subprocess.PIPE).stderr == ""
