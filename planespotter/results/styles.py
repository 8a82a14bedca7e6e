"""How QGIS draws the layers. The report and the map share the colours."""

from functools import cache
from typing import NamedTuple

import jinja2


class Rule(NamedTuple):
    label: str
    condition: str
    colour: str


SCORE_COLOURS = ((0.9, "#00e5ff"), (0.7, "#ffe100"), (0.0, "#ff5fd2"))
"""The colour from each score up. They stand out on concrete and grass, and to the colour-blind."""

CHANGE_COLOURS = {"arrived": "#00e5ff", "left": "#ff7a00", "stayed": "#ffffff"}

_SURE, _LIKELY, _DOUBTFUL = SCORE_COLOURS
_REVIEWED = "attribute('review') IS NOT NULL"  # a layer may lack the column

STYLES = {
    "aircraft": (
        Rule(
            f"Score from {_SURE[0]}, or reviewed", f"score >= {_SURE[0]} OR {_REVIEWED}", _SURE[1]
        ),
        Rule(
            f"Score from {_LIKELY[0]}",
            f"score >= {_LIKELY[0]} AND score < {_SURE[0]} AND NOT {_REVIEWED}",
            _LIKELY[1],
        ),
        Rule(f"Score under {_LIKELY[0]}", "ELSE", _DOUBTFUL[1]),
    ),
    "searched": (
        Rule("Searched and clear", "cloud_share IS NOT NULL", "#2e9e5b"),
        Rule("Searched, cloud unknown", "ELSE", "#3d7fd9"),
    ),
    "change": tuple(
        Rule(name.title(), f"change = '{name}'", colour) for name, colour in CHANGE_COLOURS.items()
    ),
    "airports": (Rule("Extent", "ELSE", "#e8590c"),),
}


def colour_of(score: float | None, review: str | None) -> str:
    return next(colour for low, colour in SCORE_COLOURS if review or (score or 0) >= low)


@cache
def style(layer: str) -> str:
    """Return the layer's style as QML."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    return templates.get_template("style.qml").render(layer=layer, rules=STYLES[layer])
