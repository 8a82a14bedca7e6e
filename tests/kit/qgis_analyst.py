"""Runs in QGIS's own Python: use the plug-in as an analyst would, and say what happened."""

import json
import sys
from pathlib import Path

from qgis import core

plugins, scene, wide, out = sys.argv[1:]
application = core.QgsApplication([], False)
application.initQgis()
sys.path.append(plugins)

import planespotter_qgis  # noqa: E402
import processing  # noqa: E402

plugin = planespotter_qgis.classFactory(None)
plugin.initGui()
project, seen = core.QgsProject.instance(), {}


def run(name, values, feedback=None):
    """Return the layers that it asks to have loaded, loaded as the dialog loads them."""
    context, feedback = core.QgsProcessingContext(), feedback or core.QgsProcessingFeedback()
    context.setProject(project)
    if name != "import_edits" and name != "count":
        values["OUTPUT"] = core.QgsProcessingOutputLayerDefinition(f"{out}/{name}.gpkg", project)
    processing.run(f"planespotter:{name}", values, lambda *_: None, feedback, context)
    layers = []
    for source, details in context.layersToLoadOnCompletion().items():
        layers.append(core.QgsProcessingUtils.mapLayerFromString(source, context))
        details.postProcessor().postProcessLayer(layers[-1], context, feedback)
        project.addMapLayer(context.takeResultLayer(layers[-1].id()))
    return layers


raster = core.QgsRasterLayer(scene)
frame = raster.extent()
north = core.QgsRectangle(
    frame.xMinimum(), frame.yMaximum() - 180, frame.xMaximum(), frame.yMaximum()
)
extent = core.QgsReferencedRectangle(north, raster.crs())
(part,) = run("detect", {"INPUT": raster, "EXTENT": extent})
seen["in the extent"] = [part.featureCount(), part.renderer().type()]

run("detect", {"FOLDER": str(Path(scene).parent), "RESULTS": f"{out}/results"})
layers = run("open", {"RESULTS": f"{out}/results", "UNTIL": "2024-05-01"})
seen["opened"] = sorted([each.featureCount(), each.renderer().type()] for each in layers)
aircraft = max(layers, key=lambda each: each.featureCount())
first, second, third, *_ = aircraft.getFeatures()
with core.edit(aircraft):
    aircraft.deleteFeature(first.id())
    aircraft.translateFeature(second.id(), 0.00005, 0)
    aircraft.changeAttributeValue(third.id(), aircraft.fields().indexOf("kind"), "fighter")
    for shift in (0.0006, 0.0012):
        new, shape = core.QgsVectorLayerUtils.createFeature(aircraft), first.geometry()
        shape.translate(shift, -0.0008)
        new.setGeometry(shape)
        aircraft.addFeature(new)
run("import_edits", {"RESULTS": f"{out}/results", "INPUT": aircraft})
run("count", {"RESULTS": f"{out}/results", "OUTPUT": f"{out}/counts.csv"})
seen["change"] = [each.renderer().type() for each in run("change", {"RESULTS": f"{out}/results"})]

feedback = core.QgsProcessingFeedback()
feedback.progressChanged.connect(lambda percent: 0 < percent < 100 and feedback.cancel())
try:
    run("detect", {"FOLDER": wide, "RESULTS": f"{out}/cancelled"}, feedback)
except core.QgsProcessingException:
    seen["cancelled"] = feedback.isCanceled()
print(json.dumps(seen))
del raster  # a layer that outlives QGIS crashes Python as it ends
project.clear()
plugin.unload()
application.exitQgis()
