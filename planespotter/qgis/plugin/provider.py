"""Register the algorithms with Processing."""

from __future__ import annotations

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider

from .algorithms import ALGORITHMS
from .command import SETTING, recorded_command


class Provider(QgsProcessingProvider):
    """The toolbox's planespotter group, and its one setting."""

    def id(self) -> str:
        return "planespotter"

    def name(self) -> str:
        return "planespotter"

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        label = "The planespotter command"
        ProcessingConfig.addSetting(
            Setting(self.name(), SETTING, label, recorded_command(), valuetype=Setting.FILE)
        )
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(SETTING)

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg", "geojson", "parquet"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False


class Plugin:
    """What QGIS and `qgis_process` load."""

    provider: Provider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self.provider)
        self.provider = None
