"""The design of a model's networks."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Backbone = Literal["default", "plain", "squeezenet", "darknet", "inception", "resnet"]
Head = Literal["default", "subpixel", "yolo", "ssd"]
Verifier = Literal["basic", "plain", "mobilenet"]
TileNetwork = Literal["linear", "dense", "conv", "conv-gap", "count"]
Activation = Literal["relu", "leaky_relu", "silu", "maxout"]
NetworkName = Literal["proposer", "screener", "verifier", "refiner", "classifier", "counter"]

_CROP_PX = {"screener": 32, "refiner": 64}
_VERIFIER_PX = {"basic": 48, "plain": 64, "mobilenet": 96}


class Architecture(BaseModel):
    """The design of a model's networks. Only `verifier` and `refiner` change those on crops."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    backbone: Backbone = "default"
    head: Head = "default"
    verifier: Verifier = "basic"
    """`basic` is its own screener, is not told the scale, and gives no kinds."""
    refiner: bool = False
    """Whether a last network judges and measures each aircraft again, turned to one heading."""
    tile: TileNetwork | None = None
    """In place of a detector: a classifier of 20 px chips, or a counter of aircraft in a tile."""
    width: float = Field(default=1, ge=0.25, le=4)
    """Multiplies every layer's channels."""
    depth: int = Field(default=1, ge=1, le=4)
    """How many times the backbone repeats each stage's block."""
    dropout: float = Field(default=0, ge=0, le=0.8)
    """Before the last layer."""
    batch_norm: bool = True
    activation: Activation = "relu"
    boxes_per_cell: int = Field(default=3, ge=1, le=8)
    """For the `yolo` head."""
    assign_neighbours: bool = True
    """For the `yolo` head: the two cells next nearest an aircraft learn it too."""

    @property
    def networks(self) -> tuple[NetworkName, ...]:
        if self.tile:
            return ("counter",) if self.tile == "count" else ("classifier",)
        screener: tuple[NetworkName, ...] = () if self.verifier == "basic" else ("screener",)
        refiner: tuple[NetworkName, ...] = ("refiner",) if self.refiner else ()
        return ("proposer", *screener, "verifier", *refiner)

    def crop_px(self, network: str) -> int:
        """Return the side of the crops that a network after the proposer takes."""
        return _CROP_PX.get(network, _VERIFIER_PX[self.verifier])
