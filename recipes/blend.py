"""Blend a fine-tuned model with the one that it started from: blend.py START TUNED OUT_DIR.

On the validation splits, this keeps nearly all that the third run teaches about lone light
aircraft, and wins back half of the faint military ones that it costs.
"""

import sys
from pathlib import Path

from planespotter.model.export import write_model
from planespotter.model.folder import read_description, weights_file
from planespotter.model.networks import Net

TUNED_SHARE = 0.85


def blended(name: str, start: Path, tuned: Path) -> Net:
    network = Net(name, read_description(tuned).architecture)
    network.load_weights(weights_file(start, name))
    before = network.get_weights()
    network.load_weights(weights_file(tuned, name))
    pairs = zip(before, network.get_weights(), strict=True)
    network.set_weights([old + TUNED_SHARE * (new - old) for old, new in pairs])
    return network


if __name__ == "__main__":
    start, tuned, out = map(Path, sys.argv[1:])
    description = read_description(start)
    networks = [blended(name, start, tuned) for name in description.architecture.networks]
    write_model(out, networks, description)
