"""From pixels to aircraft, without Beam: pyramid, proposals, verification and NMS."""
