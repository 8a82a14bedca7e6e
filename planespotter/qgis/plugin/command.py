"""Run the installed command, pass its progress on to QGIS, and stop it when asked."""

from __future__ import annotations

import os
import re
import subprocess
import threading
from pathlib import Path

from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsSettings

SETTING = "PLANESPOTTER_COMMAND"

# QGIS points these at its own Python, GDAL and PROJ, which would break the command's.
_QGIS_OWN = re.compile(
    r"PYTHON(HOME|PATH)|PROJ_(LIB|DATA)|GDAL_(DATA|DRIVER_PATH)|(DY)?LD_LIBRARY_PATH|QT_.*"
)
_PROGRESS = re.compile(r"Opened .* searched ([\d,]+) of ([\d,]+) block")
_SOME_SCENES_FAILED = 3
_POLL_S = 0.1


def recorded_command() -> str:
    return (Path(__file__).parent / "command.txt").read_text("utf-8")


def run(words: list[str], feedback: QgsProcessingFeedback) -> None:
    """Raises QgsProcessingException if the command fails or is cancelled."""
    program = QgsSettings().value(f"Processing/Configuration/{SETTING}") or recorded_command()
    module = ["-m", "planespotter"] if Path(program).name.lower().startswith("python") else []
    environment = {
        name: value for name, value in os.environ.items() if not _QGIS_OWN.fullmatch(name)
    }
    environment.update(
        PYTHONUNBUFFERED="1", PYTHONIOENCODING="utf-8", PLANESPOTTER_PROGRESS_S="0.5"
    )
    feedback.pushCommandInfo(" ".join(["planespotter", *words]))
    try:
        process = subprocess.Popen(
            [program, *module, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            encoding="utf-8",
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise QgsProcessingException(
            f"{program}: {error.strerror}. Name the planespotter command under Settings, Options, "
            "Processing, Providers."
        ) from None
    threading.Thread(target=_stop_if_cancelled, args=(process, feedback), daemon=True).start()
    said = []
    with process:
        for line in map(str.rstrip, process.stdout or ()):
            if progress := _PROGRESS.match(line):
                done, total = (int(each.replace(",", "")) for each in progress.groups())
                feedback.setProgress(100 * done / max(total, 1))
            else:
                said.append(line)
                feedback.pushConsoleInfo(line)
    if feedback.isCanceled():
        raise QgsProcessingException("Cancelled. The same run carries on from where it stopped.")
    if process.returncode == _SOME_SCENES_FAILED:
        feedback.pushWarning("Some scenes could not be read, and were not searched. See above.")
    elif process.returncode:
        raise QgsProcessingException("\n".join(said[-5:]))


def _stop_if_cancelled(process: subprocess.Popen[str], feedback: QgsProcessingFeedback) -> None:
    while process.poll() is None and not feedback.isCanceled():
        threading.Event().wait(_POLL_S)
    process.kill()  # whatever it has saved is whole
