"""How a stage runs the work that touches a scene's file."""

from collections.abc import Callable
from typing import Any, TypeVar

from planespotter.schemas.records import Scene

Result = TypeVar("Result")


Guard = Callable[..., Any]
"""`guard(scene, step, work, *arguments)` returns `work(*arguments)`.

`step` names the work within its scene. A guard may raise SceneError if the work hangs or crashes.
"""


def unguarded(scene: Scene, step: object, work: Callable[..., Result], *arguments: Any) -> Result:  # noqa: ARG001
    return work(*arguments)
