"""The errors that users see. Each message names the thing, the cause and the way out."""


class PlanespotterError(Exception):
    """The root of every error that planespotter raises on purpose."""


class UsageError(PlanespotterError):
    """An option, a model folder or a label file cannot be used as given."""


class SceneError(PlanespotterError):
    """A scene cannot be read. It gets the status `failed`."""


class UnsuitableSceneError(SceneError):
    """A scene can be read, but not searched. It gets the status `unsuitable`."""


class SceneWarning(UserWarning):
    """Some scenes were not searched, so their aircraft are missing from the result."""
