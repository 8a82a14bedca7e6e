"""Give remote workers the launcher's own planespotter, and refuse any that have another."""

import hashlib
import io
import platform
import tarfile
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from planespotter.model.folder import SHIPPED_MODEL, read_description
from planespotter.schemas.version import VERSION

_PACKAGE = Path(__file__).parents[1]
_LEFT_BEHIND = ("__pycache__", ".weights.h5")


@cache
def identity() -> dict[str, str]:
    """Return what must be the same in the launcher and in every worker."""
    source = hashlib.sha256()
    for file in sorted(_PACKAGE.rglob("*.py")):
        source.update(file.read_text("utf-8").encode())
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "Beam": version("apache-beam"),
        "planespotter": f"{VERSION} (source {source.hexdigest()[:8]})",
        "the shipped model": read_description(SHIPPED_MODEL).identity,
    }


def identity_check() -> Callable[[bytes], bytes]:
    """Return a function that passes its argument on, unless it runs in a mismatched worker.

    It is pickled by value and names nothing of the package, so it runs on an older image too.
    """
    expected = identity()

    def check(element: bytes) -> bytes:
        try:
            from planespotter.pipeline.workers import identity as own

            found = own()
        except ImportError:
            found = expected | {"planespotter": "missing, or an earlier release"}
        if differences := [
            f"{name} is {found.get(name)} there and {value} in the launcher"
            for name, value in expected.items()
            if found.get(name) != value
        ]:
            raise RuntimeError(
                f"The workers do not match the launcher: {'; '.join(differences)}. "
                "Build their image again from the launcher's version."
            )
        return element

    return check


def requirements(extra: Iterable[str] = ()) -> list[str]:
    """Return what a worker needs, pinned to the versions installed here."""
    lines = (Path(__file__).parent / "worker-requirements.txt").read_text().splitlines()
    names = [*(line for line in lines if not line.startswith("#")), *extra]
    return [f"{name}=={version(name.partition('[')[0])}" for name in names]


def source_archive(folder: Path, extra: Iterable[str] = ()) -> Path:
    """Pack the running package for pip, the same from a checkout and from an installed wheel."""
    script = (
        "from setuptools import find_packages, setup\n"
        f"setup(name='planespotter', version={VERSION!r}, "
        f"install_requires={requirements(extra)!r}, "
        "packages=find_packages(), package_data={'planespotter': ['**/*']})\n"
    ).encode()
    root = f"planespotter-{VERSION}"
    with tarfile.open(file := folder / f"{root}.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(
            _PACKAGE,
            f"{root}/planespotter",
            filter=lambda each: None if each.name.endswith(_LEFT_BEHIND) else each,
        )
        entry = tarfile.TarInfo(f"{root}/setup.py")
        entry.size = len(script)
        archive.addfile(entry, io.BytesIO(script))
    return file
