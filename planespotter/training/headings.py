"""Which way aircraft point, which the refiner's crops need and labelled boxes do not say."""

from weakref import WeakKeyDictionary

import numpy as np

from planespotter.detection.crops import judge
from planespotter.detection.pyramid import Pyramid
from planespotter.model.detector import Detector
from planespotter.model.encoding import decode_angles
from planespotter.raster.patches import Patch
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.training.pictures import Picture


class Headings:
    """Gives a synthetic aircraft's true angle, and a real one's as the verifier sees it."""

    def __init__(self, detector: Detector | None) -> None:
        self._detector = detector
        self._estimates: WeakKeyDictionary[Picture, Floats] = WeakKeyDictionary()

    def __call__(self, picture: Picture, subject: Boxes) -> float:
        """Return NaN for a subject that is none of the picture's aircraft."""
        same = np.flatnonzero((picture.boxes == subject).all(axis=1))
        if not len(same):
            return np.nan
        if np.isfinite(known := picture.poses[same[0], 0]) or not self._detector:
            return float(known)
        if picture not in self._estimates:
            pyramid = Pyramid((Patch.whole(picture.pixels),), picture.gsd_m)
            outputs = judge(self._detector, "verifier", pyramid, picture.boxes)
            self._estimates[picture], _ = decode_angles(outputs)
        return float(self._estimates[picture][same[0]])
