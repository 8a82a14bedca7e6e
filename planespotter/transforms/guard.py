"""How a stage runs the work that touches a scene's file."""

from collections.abc import Callable
from typing import Any, TypeVar

from planespotter.schemas.records import Scene

Result = TypeVar("Result")


Guard = Callable[..., Any]
"""Called as `unguarded` is. It raises SceneError if the work hangs or crashes."""


def unguarded(scene: Scene, step: object, work: Callable[..., Result], *arguments: Any) -> Result:  # noqa: ARG001
    return work(*arguments)
