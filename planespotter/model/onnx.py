"""Run a user's own detector: an ONNX file in one of Ultralytics' export layouts."""

import ast
import hashlib
import importlib.util
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from planespotter.labels.classes import check_chosen, choose_classes, meaning_of
from planespotter.model.detector import Detector, Meter
from planespotter.schemas.arrays import Floats, Pixels
from planespotter.schemas.errors import UsageError
from planespotter.schemas.kinds import KINDS, UNKNOWN_KIND
from planespotter.schemas.model import LOWEST_SCORE, ModelDescription, OnnxSettings

_THRESHOLD, _SIDE_PX = 0.25, 640  # Ultralytics' own defaults
_OPTION = "--model-classes"


def describe_onnx(file: Path, gsd_m: float | None, chosen: Sequence[str]) -> ModelDescription:
    """Read the layout and the classes from the file's metadata, or else from its shapes."""
    session = _session(file)
    metadata, given = session.get_modelmeta().custom_metadata_map, session.get_inputs()[0]
    if len(given.shape) != 4 or given.shape[1] != 3:
        raise UsageError(f"{file}: it takes {given.shape}, and not a batch of RGB images.")
    stated = np.broadcast_to(ast.literal_eval(metadata.get("imgsz", str(_SIDE_PX))), 2).tolist()
    height, width = (
        own if isinstance(own, int) else each
        for own, each in zip(given.shape[2:], stated, strict=True)
    )
    shape, task = (
        _run(session, np.zeros((height, width, 3), np.uint8)).shape,
        metadata.get("task", "detect"),
    )
    names, oriented = ast.literal_eval(metadata.get("names", "{}")), task == "obb"
    if len(shape) != 2 or task not in ("detect", "obb", "segment") or min(shape) < 5:
        raise UsageError(
            f"{file}: it gives {shape}, and is not a detector as Ultralytics exports them."
        )
    # There are more anchors than channels, and a list of final boxes is never that long.
    anchors = height * width // 64
    layout: Any = (
        "anchors" if shape[1] >= anchors else "objectness" if shape[0] >= anchors else "boxes"
    )
    oriented = oriented or (layout == "boxes" and shape[1] == 7)
    count = {"anchors": shape[0] - 4 - oriented, "objectness": shape[1] - 5, "boxes": 1}[layout]
    names = (
        dict(enumerate(names))
        if isinstance(names, list)
        else names or {each: each for each in range(count)}
    )
    names = {int(number): str(name) for number, name in names.items()}
    chosen = [names.get(int(each), each) if each.isdigit() else each for each in chosen]
    check_chosen(chosen, names.values(), _OPTION)
    # Nothing is learned from the others here, so one class that is plainly aircraft is enough.
    plain = [
        name
        for name in names.values()
        if (meaning := meaning_of(name)) and meaning.role == "aircraft"
    ]
    meanings = choose_classes(
        [(name, "") for name in names.values()], chosen or plain, file, _OPTION
    )
    aircraft = {
        number: meanings[name, ""].kind
        for number, name in names.items()
        if meanings[name, ""].role == "aircraft"
    }
    if not aircraft:
        raise UsageError(f"{file}: none of its classes is an aircraft. Name them with {_OPTION}.")
    settings = OnnxSettings(
        size_px=(width, height),
        gsd_m=gsd_m,
        layout=layout,
        oriented=oriented,
        classes=len(names),
        aircraft=aircraft,
    )
    return ModelDescription(
        weights=_digest(file),
        onnx=settings,
        threshold=_THRESHOLD,
        max_gsd_m=max(3.5, 2 * (gsd_m or 0)),
    )


def load_onnx(file: Path, description: ModelDescription) -> Detector:
    session, settings = _session(file), description.onnx
    assert settings  # or it would not be loaded this way

    def run(images: Iterable[Pixels], _meter: Meter) -> Iterator[Floats]:
        return (decode(_run(session, image), settings) for image in images)

    return Detector(description.model_copy(update={"weights": _digest(file)}), {"onnx": run})


def decode(output: Floats, settings: OnnxSettings) -> Floats:
    """Return a row for each aircraft: its box along the image's axes, its score, and its kind."""
    rows = output.T if settings.layout == "anchors" else output
    if settings.layout == "boxes":
        scores, classes = rows[:, 4], rows[:, 5].astype(int)
    else:
        first = 4 + (settings.layout == "objectness")
        odds = rows[:, first : first + settings.classes] * (rows[:, 4:5] if first > 4 else 1)
        scores, classes = odds.max(axis=1), odds.argmax(axis=1)
    kept = (scores >= LOWEST_SCORE) & np.isin(classes, list(settings.aircraft))
    found = rows[kept, :4]
    if settings.oriented or settings.layout != "boxes":
        turn = rows[kept, -1:] * settings.oriented
        sizes = np.abs(np.cos(turn)) * found[:, 2:] + np.abs(np.sin(turn)) * found[:, :1:-1]
        found = np.hstack([found[:, :2] - sizes / 2, found[:, :2] + sizes / 2])
    kinds = [
        KINDS.index(kind) if (kind := settings.aircraft[each]) else UNKNOWN_KIND
        for each in classes[kept].tolist()
    ]
    return np.column_stack([found, scores[kept], kinds])


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16]


def _session(file: Path) -> Any:
    if not importlib.util.find_spec("onnxruntime"):
        raise UsageError(
            f"{file}: an ONNX model needs planespotter's `onnx` extra. Install it with that."
        )
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    providers = [
        each for each in onnxruntime.get_available_providers() if each.startswith(("CUDA", "CPU"))
    ]
    try:
        return onnxruntime.InferenceSession(str(file), options, providers)
    except Exception as error:  # its errors share no base class
        raise UsageError(
            f"{file}: cannot be read as an ONNX model: {' '.join(str(error).split())}"
        ) from None


def _run(session: Any, pixels: Pixels) -> Floats:
    given = session.get_inputs()[0]
    planes = (pixels.transpose(2, 0, 1) / np.float32(255)).astype(
        np.float16 if "16" in given.type else np.float32
    )
    batch = np.repeat(
        planes[None], given.shape[0] if isinstance(given.shape[0], int) else 1, axis=0
    )
    return np.asarray(session.run(None, {given.name: batch})[0][0], np.float32)
