"""How QGIS draws the layers. The map shares the colours of scores."""

from functools import cache
from typing import NamedTuple

import jinja2

from planespotter.schemas.kinds import KINDS


class Rule(NamedTuple):
    """One entry of a layer's legend."""

    label: str
    condition: str
    colour: str


SCORE_COLOURS = ((0.9, "#00e5ff"), (0.7, "#ffe100"), (0.0, "#ff5fd2"))
"""The colour from each score up. They stand out on concrete and grass, and to the colour-blind."""

KIND_COLOURS = dict(
    zip(
        KINDS,
        ("#ffe100", "#7dff6b", "#ff5fd2", "#00e5ff", "#5c8dff", "#ff3b30", "#ff9500"),
        strict=True,
    )
)
CHANGE_COLOURS = {"arrived": "#00e5ff", "left": "#ff7a00", "stayed": "#ffffff"}

# Half an aircraft from nose to tail, as shares of its span and its length.
_HALF = (
    (0, 0.5),
    (0.06, 0.42),
    (0.07, 0.14),
    (0.5, -0.06),
    (0.5, -0.17),
    (0.07, -0.1),
    (0.06, -0.34),
    (0.2, -0.43),
    (0.2, -0.5),
)
_SILHOUETTE = (*_HALF, *((-x, y) for x, y in reversed(_HALF)))

STYLES = {
    # An older layer may lack the column.
    "aircraft": (
        *(
            Rule(kind.replace("_", " ").capitalize(), f"attribute('kind') = '{kind}'", colour)
            for kind, colour in KIND_COLOURS.items()
        ),
        Rule("Kind unknown", "ELSE", "#ffffff"),
    ),
    "searched": (
        Rule("Searched, with a cloud mask", "cloud_share IS NOT NULL", "#2e9e5b"),
        Rule("Searched, without one", "ELSE", "#3d7fd9"),
    ),
    "change": tuple(
        Rule(name.title(), f"change = '{name}'", colour) for name, colour in CHANGE_COLOURS.items()
    ),
    "airports": (Rule("Extent", "ELSE", "#e8590c"),),
}


@cache
def style(layer: str) -> str:
    """Return the layer's style as QML."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    return templates.get_template("style.qml").render(
        layer=layer, rules=STYLES[layer], silhouette=_SILHOUETTE, kinds=KINDS
    )
