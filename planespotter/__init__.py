"""Find every aircraft in an archive of satellite or aerial GeoTIFFs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from planespotter.schemas.errors import PlanespotterError, SceneError, SceneWarning, UsageError
from planespotter.schemas.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from planespotter.pipeline.api import detect
    from planespotter.transforms.detect_aircraft import DetectAircraft

__all__ = [
    "DetectAircraft",
    "PlanespotterError",
    "SceneError",
    "SceneWarning",
    "UsageError",
    "__version__",
    "detect",
]

# Beam takes seconds to import, so these wait until they are used.
_HOMES = {
    "detect": "planespotter.pipeline.api",
    "DetectAircraft": "planespotter.transforms.detect_aircraft",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'planespotter' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
