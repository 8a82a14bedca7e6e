"""The QGIS plug-in, and packing it."""
