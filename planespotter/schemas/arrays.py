"""Names for the arrays that pass between packages."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
"""Rows x columns x RGB, or a batch of these."""

Floats: TypeAlias = NDArray[np.floating]

Boxes: TypeAlias = NDArray[np.floating]
"""N x (left, top, right, bottom). The first pixel spans 0 to 1."""

Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
