#!/usr/bin/env bash
# Make the model in the package: shipped.sh SHARED MODEL_DIR
set -euo pipefail
shared=$1 model=$2
train=$shared/data/train recipes=$(dirname "$0")

python "$recipes/prepare_labels.py" "$train" "$model-labels"
data=("$model-labels/aerial-airport" "$model-labels/ucmerced" --chips "$train/planesnet/planesnet.npz")
for folder in "$train"/*-background; do
    data+=(--background "$folder")
done

planespotter train "${data[@]}" -o "$model-first" --recipe "$recipes/first.toml"
planespotter train "${data[@]}" -o "$model-second" --from "$model-first" --recipe "$recipes/second.toml"
planespotter train "${data[@]}" -o "$model-third" --from "$model-second" --recipe "$recipes/third.toml"
planespotter train "${data[@]}" -o "$model-fourth" --from "$model-third" --recipe "$recipes/fourth.toml"
planespotter train "${data[@]}" -o "$model-fifth" --from "$model-fourth" --recipe "$recipes/fifth.toml"
planespotter train "${data[@]}" -o "$model" --from "$model-fifth" --recipe "$recipes/sixth.toml"
python "$recipes/fit_score.py" "$shared/data/eval" "$model"
echo "To ship it, copy all but checkpoints/ and logs/ to planespotter/model/shipped."
