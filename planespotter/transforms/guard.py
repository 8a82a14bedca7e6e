"""How a stage runs the work that touches a scene's file."""

from collections.abc import Callable
from typing import Any

from planespotter.schemas.records import Scene

Guard = Callable[..., Any]
"""`guard(scene, step, work, *arguments)` returns `work(*arguments)`.

`step` names the work within its scene. A guard may raise SceneError if the work hangs or crashes.
"""


def unguarded[Result](
    _scene: Scene, _step: object, work: Callable[..., Result], *arguments: Any
) -> Result:
    return work(*arguments)
