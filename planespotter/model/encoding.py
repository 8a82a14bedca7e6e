"""What the networks' numbers mean. Training encodes them and the search decodes them."""

from typing import Any

import numpy as np

from planespotter.geo import boxes
from planespotter.schemas.arrays import Boxes, Floats
from planespotter.schemas.kinds import KINDS

CELL_PX = 8
"""The proposer answers once for each square of this side."""
PROPOSER_UNIT_PX = 20.0
"""A typical aircraft, so that an untrained proposer starts near the truth."""

CROP_CONTEXT = 1.6
"""A crop's side over its candidate's long side: room for the shadow, and for a poor first box."""

CHIP_PX, CHIP_STRIDE_PX = 20, 2
"""A tile classifier's window, and its step over a larger image."""

# The channels of an answer. The proposer gives the first five.
LOGIT = 0
BOX = slice(1, 5)
NOSE = slice(5, 7)
"""The direction of the nose, as a vector that shrinks when the network is unsure."""
AXIS = slice(7, 9)
"""The same at twice the angle, which stays sharp even when nose and tail look alike."""
EXTENT = slice(9, 11)
"""Log length and log wingspan, over the candidate's long side."""
SIZE_SLOPE = 11
"""What the logit gains with each unit of `size_code`."""
KIND = slice(12, 12 + len(KINDS))
"""A logit for each kind, from its shape alone."""
GSD_SLOPE = 5
"""In the `subpixel` head: what the logit gains with each unit of `gsd_code`."""

PROPOSER_CHANNELS = BOX.stop
BASIC_VERIFIER_CHANNELS, VERIFIER_CHANNELS = EXTENT.stop, KIND.stop

_MAX_LOG_SIZE = 3.0
_DIAGONAL_GAIN = 0.2  # by which an aircraft that points at its box's corner is longer than the box


def encode_boxes(truth: Boxes, origins: Floats, units: Floats | float) -> Floats:
    """Describe boxes by their offset from `origins` and their log size, both in `units`."""
    offsets = (boxes.centres(truth) - origins) / units
    log_sizes = np.log(boxes.sizes(truth).clip(min=1) / units)
    return np.concatenate([offsets, np.broadcast_to(log_sizes, offsets.shape)], axis=-1)


def decode_boxes(codes: Floats, origins: Floats, units: Floats | float) -> Boxes:
    sizes = np.exp(codes[..., 2:].clip(-_MAX_LOG_SIZE, _MAX_LOG_SIZE)) * units
    return boxes.from_centres(origins + codes[..., :2] * units, sizes)


def encode_pose(angle: float, length: float, wingspan: float, unit: float) -> Floats:
    """Return the NOSE, AXIS and EXTENT channels. `angle` turns from +x towards +y, in radians."""
    turns = [np.cos(angle), np.sin(angle), np.cos(2 * angle), np.sin(2 * angle)]
    return np.array([*turns, np.log(length / unit), np.log(wingspan / unit)])


def decode_angles(answers: Floats) -> tuple[Floats, Floats]:
    """Return each nose's angle, and how sure it is, from 0 to about 1."""
    axis = np.arctan2(answers[:, AXIS][:, 1], answers[:, AXIS][:, 0]) / 2
    along = answers[:, NOSE][:, 0] * np.cos(axis) + answers[:, NOSE][:, 1] * np.sin(axis)
    confidence = np.minimum(np.abs(along), np.linalg.norm(answers[:, AXIS], axis=1))
    return np.where(along < 0, axis + np.pi, axis), confidence


def crop_squares(candidates: Boxes) -> Boxes:
    """Return the ground that the verifier sees for each candidate."""
    return boxes.from_centres(
        boxes.centres(candidates), boxes.long_sides(candidates)[..., None] * CROP_CONTEXT
    )


def turned_squares(candidates: Boxes, angles: Floats | float) -> Boxes:
    """Return about the box that each aircraft would have if it were turned to point along x."""
    sides = boxes.long_sides(candidates) * (1 + _DIAGONAL_GAIN * np.abs(np.sin(2 * angles)))
    return boxes.from_centres(boxes.centres(candidates), sides[..., None])


def gsd_code(gsd_m: float) -> float:
    """Return the scale as the proposer is told it. An unknown scale, NaN, gives 0."""
    return float(np.nan_to_num(np.clip(np.log2(gsd_m), -1.5, 1.8)))


def size_code(sizes_m: Floats | float) -> Floats:
    """Return the scale as the networks on crops are told it: by their candidate's size."""
    return np.nan_to_num(np.log2(np.divide(sizes_m, 25)).clip(-2.2, 2.2))


def logit_at(outputs: Any, slope: int, code: Any) -> Any:
    """Return the logit at a scale. A smudge may be an airliner at 3 m, and is nothing at 0.5 m.

    The networks see only pixels, and give a line in the scale's code. Those with no such channel
    give one logit for every scale.
    """
    told = outputs.shape[-1] > slope
    return outputs[..., LOGIT] + outputs[..., slope] * code if told else outputs[..., LOGIT]
