"""A model folder: its layout, its description and its identity."""

import hashlib
import tempfile
import threading
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from planespotter.schemas.errors import UsageError
from planespotter.schemas.model import ModelDescription
from planespotter.storage import files, stores, uris
from planespotter.storage.files import reporting_faults

SHIPPED_MODEL = Path(__file__).parent / "shipped"
DESCRIPTION_FILE = "model.json"
SAVED_MODEL = "1"
"""TensorFlow Serving looks for a SavedModel in a numbered folder."""
LITERT = "litert"
_FETCHING = threading.Lock()


def is_onnx(uri: str | None) -> bool:
    """Such a model is one file, and stands wherever a model's folder would."""
    return uris.suffix(uri or "") == ".onnx"


def litert_file(folder: Path, network: str, precision: str) -> Path:
    return folder / LITERT / f"{network}_{precision}.tflite"


def weights_file(folder: Path, network: str) -> Path:
    return folder / f"{network}.weights.h5"


@cache
def _downloads() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="planespotter-models-")


def local_copy(uri: str) -> Path:
    """Return a model's folder on this machine. One in a bucket is fetched once in each process."""
    if uris.is_local(uri):
        return Path(uri)
    uri = uri.rstrip("/")
    with (
        _FETCHING,
        reporting_faults(f"{uris.public_name(uri)}: cannot be read as a model", UsageError),
    ):
        fs = stores.filesystem(uri)
        if is_onnx(uri):
            content = fs.cat_file(uri)
            file = Path(_downloads().name) / f"{hashlib.sha256(content).hexdigest()}.onnx"
            files.write(str(file), content)
            return file
        description = fs.cat_file(f"{uri}/{DESCRIPTION_FILE}")
        folder = Path(_downloads().name) / hashlib.sha256(description).hexdigest()
        if not (folder / DESCRIPTION_FILE).exists():
            root = uris.path_of(uri)
            for name in (*fs.find(f"{uri}/{SAVED_MODEL}"), *fs.find(f"{uri}/{LITERT}")):
                if ".." not in name.split("/") and not name.endswith("/"):
                    files.write(str(folder) + name.removeprefix(root), fs.cat_file(name))
            files.write(str(folder / DESCRIPTION_FILE), description)
    return folder


def read_description(folder: Path) -> ModelDescription:
    file = folder / DESCRIPTION_FILE
    if not (file.is_file() and (folder / SAVED_MODEL / "saved_model.pb").is_file()):
        raise UsageError(
            f"{folder}: not a model folder, which holds {DESCRIPTION_FILE} and "
            f"{SAVED_MODEL}/saved_model.pb. `planespotter train` makes one."
        )
    try:
        return ModelDescription.model_validate_json(file.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format_version",):
            raise UsageError(f"{file}: made by a newer planespotter. Upgrade to use it.") from None
        raise UsageError(f"{file}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None


def write_description(folder: Path, description: ModelDescription) -> None:
    files.write(
        str(folder / DESCRIPTION_FILE), description.model_dump_json(indent=2).encode() + b"\n"
    )


def model_folder(uri: str | None, identity: str = "") -> Path:
    """Return a model's folder on this machine. None names the shipped model."""
    return (
        _fetched(uri, identity) if uri and identity else local_copy(uri) if uri else SHIPPED_MODEL
    )


@cache
def _fetched(uri: str, _identity: str) -> Path:
    return local_copy(uri)
