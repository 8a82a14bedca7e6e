"""Names for the arrays that pass between packages."""

import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]
"""Rows x columns x RGB, or a batch of these."""

type Floats = NDArray[np.floating]

type Boxes = NDArray[np.floating]
"""N x (left, top, right, bottom). The first pixel spans 0 to 1."""

type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
