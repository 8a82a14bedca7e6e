"""Pack the plug-in as QGIS installs it."""

import io
import shutil
import sys
import sysconfig
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from planespotter.schemas.version import VERSION

_FOLDER = "planespotter_qgis"
_METADATA = f"""\
[general]
name=planespotter
description=Find, count and review the aircraft in satellite and aerial imagery.
about=Processing algorithms that run the installed planespotter command.
version={VERSION}
qgisMinimumVersion=3.28
qgisMaximumVersion=4.99
author=The planespotter developers
category=Analysis
hasProcessingProvider=yes
"""


def plugin_archive() -> bytes:
    command = shutil.which("planespotter", path=sysconfig.get_path("scripts")) or sys.executable
    with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for file in sorted((Path(__file__).parent / "plugin").glob("*.py")):
            archive.write(file, f"{_FOLDER}/{file.name}")
        archive.writestr(f"{_FOLDER}/metadata.txt", _METADATA)
        archive.writestr(f"{_FOLDER}/command.txt", command)
    return content.getvalue()
