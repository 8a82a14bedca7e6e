"""Runs in QGIS's own Python: open each layer as a drop would, draw it, and say what QGIS sees."""

import json
import sys

from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsDateTimeRange,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDateTime, QSize, Qt
from qgis.PyQt.QtGui import QColor


def draw(layers, raster, file, day=None):
    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(QgsCoordinateReferenceSystem(raster.crs()))
    settings.setExtent(QgsRectangle(raster.extent()))
    settings.setOutputSize(QSize(raster.width(), raster.height()))
    settings.setBackgroundColor(QColor("black"))
    if day:
        start = QDateTime.fromString(f"{day}T00:00:00Z", Qt.DateFormat.ISODate)
        settings.setIsTemporal(True)
        settings.setTemporalRange(QgsDateTimeRange(start, start.addDays(1), True, False))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(file)


def main(scene, out, *sources):
    raster, seen = QgsRasterLayer(scene), []
    for number, source in enumerate(sources):
        layer = QgsVectorLayer(source, "layer", "ogr", QgsVectorLayer.LayerOptions(False))
        layer.loadDefaultStyle()  # as the application does, once the layer is made
        draw([layer], raster, f"{out}/{number}.png")
        draw([layer, raster], raster, f"{out}/{number}-on-imagery.png")
        for day in ("2024-05-01", "2024-05-02"):
            draw([layer], raster, f"{out}/{number}-{day}.png", day)
        seen.append([layer.crs().authid(), layer.featureCount(), layer.renderer().type()])
    print(json.dumps(seen))


application = QgsApplication([], False)
application.initQgis()
main(*sys.argv[1:])
application.exitQgis()
