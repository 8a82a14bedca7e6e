"""Geometry and airports, with no reading of scenes."""
