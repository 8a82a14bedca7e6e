"""The kinds of aircraft that a model tells apart."""

from typing import Literal, get_args

Kind = Literal[
    "light", "turboprop", "business_jet", "narrow_body", "wide_body", "fighter", "military_large"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
UNKNOWN_KIND = -1
"""In arrays, a kind is its index in KINDS, or this."""
IGNORED = -2
"""The kind of a label that is learned neither as an aircraft nor as empty ground."""


TYPICAL_SIZE_M: dict[Kind, int] = dict(zip(KINDS, (10, 15, 15, 30, 45, 15, 30), strict=True))
"""A sensor counts a kind only if it finds aircraft this small."""
