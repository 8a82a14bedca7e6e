"""An evaluation's pictures: the precision-recall curve, and the worst errors."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely
from matplotlib.figure import Figure

from planespotter.evaluation import sheets
from planespotter.evaluation.comparison import Comparison
from planespotter.geo.plane import Plane
from planespotter.raster.views import NorthUp
from planespotter.results.imagery import Imagery
from planespotter.schemas.arrays import Pixels
from planespotter.schemas.errors import SceneError

_SHOWN_OF_EACH = 24
_CONTEXT = 2.2


def plot_curve(comparison: Comparison, threshold: float, file: Path) -> None:
    tally = comparison.tally()
    recall, precision = tally.curve()
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.step(recall, precision, label=f"AP50 {tally.average_precision():.3f}")
    if reported := int((tally.scores >= threshold).sum()):
        axes.plot(
            recall[reported - 1], precision[reported - 1], "o", label=f"threshold {threshold:g}"
        )
    axes.set(
        xlabel="Recall",
        ylabel="Precision",
        xlim=(0, 1.01),
        ylim=(0, 1.01),
        title=f"{tally.aircraft:,} aircraft",
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(file, dpi=120)


def error_sheet(comparison: Comparison, threshold: float) -> Pixels:
    """Show the surest false alarms, then the least suspected aircraft. Truth is in cyan."""
    reported = comparison.found["score"] >= threshold
    false = comparison.found[reported & ~comparison.hits[:, 0]].nlargest(_SHOWN_OF_EACH, "score")
    missed = comparison.truth[comparison.truth["score"] < threshold].nsmallest(
        _SHOWN_OF_EACH, "score"
    )
    found = comparison.found[reported]
    imagery, pictures = Imagery(), []
    for kind, errors in (("false", false), ("missed", missed)):
        for error in errors.itertuples():
            centre = error.shape.point_on_surface()
            gsd_m = error.size_m * _CONTEXT / sheets.CELL_PX
            square = NorthUp(Plane(centre.x, centre.y), sheets.CELL_PX, sheets.CELL_PX, gsd_m)
            pixels = np.zeros((sheets.CELL_PX, sheets.CELL_PX, 3), np.uint8)
            with suppress(SceneError):  # an error stays black if its scene has left the archive
                pixels = imagery.view(comparison.scenes[error.scene]).draw(square.grid)
            for frame, colour in (
                (comparison.truth, sheets.TRUTH_COLOUR),
                (found, sheets.FOUND_COLOUR),
            ):
                shapes = frame["shape"][frame["scene"] == error.scene].to_numpy()
                near = shapes[shapely.dwithin(shapes, error.shape, error.shape.length / 4)]
                marks = shapely.bounds(shapely.transform(near, square.to_pixels))
                pixels = sheets.with_boxes(pixels, marks, colour)
            pictures.append((pixels, f"{kind} {error.score:.2f}, {error.size_m:.0f} m"))
    return sheets.contact_sheet(pictures)
