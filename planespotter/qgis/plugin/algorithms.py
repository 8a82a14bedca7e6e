"""The Processing algorithms. Each turns its parameters into a command line."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
    QgsProcessingParameterVectorLayer,
    QgsProcessingUtils,
)

from .command import run

_VIRTUAL_FILES = {"/vsicurl/": "", "/vsigs/": "gs://", "/vsis3/": "s3://", "/vsiaz/": "az://"}


class _Styler(QgsProcessingLayerPostProcessorInterface):
    """Processing loads a layer without the style that its file carries."""

    def postProcessLayer(self, layer: Any, _context: Any, _feedback: Any) -> None:
        layer.loadDefaultStyle()
        layer.triggerRepaint()


_stylers: list[_Styler] = []  # QGIS does not keep them alive


class _Algorithm(QgsProcessingAlgorithm):
    """A subclass's docstring is its help."""

    identifier = title = ""

    def name(self) -> str:
        return self.identifier

    def displayName(self) -> str:
        return self.title

    def shortHelpString(self) -> str:
        return " ".join(str(self.__doc__).split())

    def createInstance(self) -> _Algorithm:
        return type(self)()

    def initAlgorithm(self, _configuration: Any = None) -> None:
        for parameter in self.parameters():
            self.addParameter(parameter)

    def processAlgorithm(
        self, values: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, str]:
        self.values, self.context, self.feedback = values, context, feedback
        return self.carry_out()

    def text(self, name: str) -> str:
        return str(self.parameterAsString(self.values, name, self.context) or "").strip()

    def options(self, *names: str) -> list[str]:
        return [f"--{name.lower()}={self.text(name)}" for name in names if self.text(name)]

    def write_layer(self, *words: str) -> str:
        """Run a command that writes the OUTPUT layer, and have that loaded with its style."""
        file = self.parameterAsOutputLayer(self.values, "OUTPUT", self.context)
        run([*words, "-o", file], self.feedback)
        if self.context.willLoadLayerOnCompletion(file):
            self.style_when_loaded(file)
        return str(file)

    def load_too(self, source: str, name: str) -> None:
        if self.context.project():
            details = QgsProcessingContext.LayerDetails(name, self.context.project(), name)
            details.forceName = True
            self.context.addLayerToLoadOnCompletion(source, details)
            self.style_when_loaded(source)

    def style_when_loaded(self, source: str) -> None:
        _stylers.append(_Styler())
        self.context.layerToLoadOnCompletionDetails(source).setPostProcessor(_stylers[-1])


def _folder(name: str, label: str, optional: bool = False) -> QgsProcessingParameterFile:
    return QgsProcessingParameterFile(
        name, label, QgsProcessingParameterFile.Behavior.Folder, optional=optional
    )


def _text(name: str, label: str) -> QgsProcessingParameterString:
    return QgsProcessingParameterString(name, label, optional=True)


def _results() -> QgsProcessingParameterFile:
    return _folder("RESULTS", "Result folder")


def _airports() -> QgsProcessingParameterString:
    return _text("AIRPORTS", "Airports: ICAO or IATA codes, or a file")


def _period() -> list[QgsProcessingParameterString]:
    return [
        _text("SINCE", "From this day (YYYY-MM-DD)"),
        _text("UNTIL", "To this day (YYYY-MM-DD)"),
    ]


def _source(layer: Any) -> str:
    source = str(layer.source()).partition("|")[0]
    return re.sub(r"^/vsi\w+/", lambda found: _VIRTUAL_FILES.get(found[0], found[0]), source)


class Detect(_Algorithm):
    """Finds the aircraft in a raster layer, or in every scene under a folder. Name a result folder
    to keep, and a rerun searches only what is new."""

    identifier, title = "detect", "Find aircraft"

    def parameters(self) -> list[Any]:
        number = QgsProcessingParameterNumber
        return [
            QgsProcessingParameterRasterLayer("INPUT", "Raster layer", optional=True),
            _folder("FOLDER", "Or a folder of scenes", optional=True),
            QgsProcessingParameterExtent("EXTENT", "Extent", optional=True),
            _airports(),
            number(
                "THRESHOLD",
                "Lowest score",
                number.Type.Double,
                optional=True,
                minValue=0,
                maxValue=1,
            ),
            _folder("MODEL", "Model folder", optional=True),
            QgsProcessingParameterFolderDestination("RESULTS", "Result folder", "TEMPORARY_OUTPUT"),
            QgsProcessingParameterVectorDestination(
                "OUTPUT", "Aircraft", defaultValue="TEMPORARY_OUTPUT"
            ),
        ]

    def carry_out(self) -> dict[str, str]:
        words, area = [self.text("FOLDER")], []
        if not words[0]:  # the dialog fills in a layer by itself, so a folder wins
            if not (layer := self.parameterAsRasterLayer(self.values, "INPUT", self.context)):
                raise QgsProcessingException("Choose a raster layer or a folder.")
            words = [_source(layer), *[f"--crs={layer.crs().toWkt()}"] * layer.crs().isValid()]
        lonlat = QgsCoordinateReferenceSystem("EPSG:4326")
        if self.values.get("EXTENT"):
            shape = self.parameterAsExtentGeometry(self.values, "EXTENT", self.context, lonlat)
            Path(file := QgsProcessingUtils.generateTempFilename("extent.wkt")).write_text(
                shape.asWkt()
            )
            area = [f"--aoi={file}"]
        results = self.text("RESULTS")
        run(
            [
                "detect",
                *words,
                "-o",
                results,
                *area,
                *self.options("AIRPORTS", "THRESHOLD", "MODEL"),
            ],
            self.feedback,
        )
        return {"RESULTS": results, "OUTPUT": self.write_layer("export", results, *area)}


class Count(_Algorithm):
    """Counts the aircraft at each airport in each acquisition, by size and by kind. Where the view
    is partial, a count is a lower bound."""

    identifier, title = "count", "Count aircraft"

    def parameters(self) -> list[Any]:
        table = QgsProcessingParameterFileDestination(
            "OUTPUT", "Counts", "CSV files (*.csv)", "TEMPORARY_OUTPUT"
        )
        return [_results(), _airports(), *_period(), table]

    def carry_out(self) -> dict[str, str]:
        file = self.parameterAsFileOutput(self.values, "OUTPUT", self.context)
        run(
            [
                "count",
                self.text("RESULTS"),
                "-o",
                file,
                *self.options("AIRPORTS", "SINCE", "UNTIL"),
            ],
            self.feedback,
        )
        self.load_too(file, "Counts")
        return {"OUTPUT": file}


class Change(_Algorithm):
    """Says which aircraft arrived, left and stayed: between two days, or by default between each
    airport's latest two usable views."""

    identifier, title = "change", "Change between dates"

    def parameters(self) -> list[Any]:
        days = _text("BEFORE", "Earlier day (YYYY-MM-DD)"), _text("AFTER", "Later day (YYYY-MM-DD)")
        return [
            _results(),
            *days,
            _airports(),
            QgsProcessingParameterVectorDestination(
                "OUTPUT", "Change", defaultValue="TEMPORARY_OUTPUT"
            ),
        ]

    def carry_out(self) -> dict[str, str]:
        days = filter(None, (self.text("BEFORE"), self.text("AFTER")))
        return {
            "OUTPUT": self.write_layer(
                "change", self.text("RESULTS"), *days, *self.options("AIRPORTS")
            )
        }


class Open(_Algorithm):
    """Loads a result folder's aircraft, with its review applied, and the ground that was searched.
    Edit the aircraft, and send the edits back with "Import edits"."""

    identifier, title = "open", "Open a result folder"

    def parameters(self) -> list[Any]:
        return [
            _results(),
            _airports(),
            *_period(),
            QgsProcessingParameterVectorDestination(
                "OUTPUT", "Aircraft", defaultValue="TEMPORARY_OUTPUT"
            ),
        ]

    def carry_out(self) -> dict[str, str]:
        file = self.write_layer(
            "export", self.text("RESULTS"), *self.options("AIRPORTS", "SINCE", "UNTIL")
        )
        if file.endswith(".gpkg") and self.context.willLoadLayerOnCompletion(file):
            self.load_too(f"{file}|layername=searched", "Searched ground")
        return {"OUTPUT": file}


class ImportEdits(_Algorithm):
    """Turns the aircraft that you deleted, moved, added or gave a kind into review decisions, which
    every count then applies. Save the layer's edits first."""

    identifier, title = "import_edits", "Import edits"

    def parameters(self) -> list[Any]:
        return [_results(), QgsProcessingParameterVectorLayer("INPUT", "Edited aircraft")]

    def carry_out(self) -> dict[str, str]:
        layer = self.parameterAsVectorLayer(self.values, "INPUT", self.context)
        if layer.isModified():
            raise QgsProcessingException("The layer has unsaved edits. Save them first.")
        run(["import-edits", self.text("RESULTS"), _source(layer)], self.feedback)
        return {}


ALGORITHMS = (Detect, Count, Change, Open, ImportEdits)
