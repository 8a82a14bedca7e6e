#!/usr/bin/env bash
# Make the model in the package: shipped.sh SHARED MODEL_DIR
set -euo pipefail
shared=$1 model=$2
train=$shared/data/train recipes=$(dirname "$0")
data=(
    "$train/aerial-airport/annotations.json" --chips "$train/planesnet/planesnet.npz"
    --background "$train/naip-background" --background "$train/ucmerced-background"
)

# The first model boxes UC Merced's aircraft, and the second learns from those too.
planespotter train "${data[@]}" -o "$model-first" --recipe "$recipes/first.toml"
python "$recipes/label_ucmerced.py" "$model-first" "$train/ucmerced-aircraft" "$model-ucmerced"
data+=("$model-ucmerced")
planespotter train "${data[@]}" -o "$model-second" --from "$model-first" --recipe "$recipes/second.toml"
planespotter train "${data[@]}" -o "$model-third" --from "$model-second" --recipe "$recipes/third.toml"
python "$recipes/blend.py" "$model-second" "$model-third" "$model"

# Calibrate on the validation splits, which are never trained on.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
pairs=()
for name in airbus hrplanes nwpu naip-background; do
    python "$shared/tools/make_scenes.py" each "$shared/data/eval/$name" "$work/$name" --split val
    planespotter detect "$work/$name" -o "$work/$name-found" --model "$model"
    pairs+=(--on "$work/$name-found" "$work/$name/truth.geojson")
done
planespotter calibrate "$model" "${pairs[@]}"
echo "To ship it, copy model.json, 1/ and the two weights files to planespotter/model/shipped."
