"""The QGIS plug-in. It imports only QGIS and the standard library."""


def classFactory(_interface: object) -> object:
    from .provider import Plugin

    return Plugin()
