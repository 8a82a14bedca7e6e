"""Real QGIS, headless, with a profile of its own."""

import os
import subprocess
from pathlib import Path

import pytest

KIT = Path(__file__).parent
PREFIX = Path(os.environ.get("QGIS_PREFIX", KIT.parents[1] / "build/qgis"))


def require():
    if not (PREFIX / "bin/qgis").exists():
        pytest.skip("needs QGIS: run `make qgis`")


def run(home, program, *words):
    environment = {
        "HOME": str(home),
        "PATH": f"{PREFIX}/bin:/usr/bin:/bin",
        "QT_QPA_PLATFORM": "offscreen",
        "PYTHONFAULTHANDLER": "1",
        "CPL_GCE_SKIP": "YES",
        "NO_GCE_CHECK": "true",
        "QGIS_PREFIX_PATH": str(PREFIX),
        "PROJ_DATA": str(PREFIX / "share/proj"),
        "GDAL_DATA": str(PREFIX / "share/gdal"),
        "GDAL_DRIVER_PATH": str(PREFIX / "lib/gdalplugins"),
        "PYTHONPATH": f"{PREFIX}/share/qgis/python:{PREFIX}/share/qgis/python/plugins",
    }
    command = [PREFIX / "bin" / program, *map(str, words)]
    return subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
