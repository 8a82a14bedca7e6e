"""Write the shipped model's real labels as COCO: prepare_labels.py TRAIN_DIR OUT_DIR.

Aerial Airport's boxes are loose and have no scale. UC Merced has no boxes; those in
ucmerced_boxes.csv are model-labelled, each the median of planespotter 0.1.0's over 16 views.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

MARGIN_PX, MOST_MARGIN_SHARE = 1.5, 0.15
SMUDGE_PX = 11  # nobody could recognise a smaller aircraft, so it is neither learned nor ground
AIRLINER_M, AIRLINER_PERCENTILE, GSD_RANGE_M = 40, 70, (0.5, 3.3)
UCMERCED_GSD_M = 0.3


def aerial_airport(source: Path) -> pd.DataFrame:
    coco = json.loads((source / "annotations.json").read_text())
    names = {image["id"]: image["file_name"] for image in coco["images"]}
    bbox = np.array([each["bbox"] for each in coco["annotations"]], float)
    margins = np.minimum(MARGIN_PX, bbox[:, 2:] * MOST_MARGIN_SHARE)
    table = pd.DataFrame(
        bbox + np.hstack([margins, -2 * margins]), columns=["x", "y", "width", "height"]
    )
    table["image"] = [names[each["image_id"]] for each in coco["annotations"]]
    sides = table[["width", "height"]].max(axis=1)
    airliner_px = sides.groupby(table.image).transform(np.percentile, AIRLINER_PERCENTILE)
    return table.assign(gsd=(AIRLINER_M / airliner_px).clip(*GSD_RANGE_M))


def write(table: pd.DataFrame, images: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / "images").unlink(missing_ok=True)
    (out / "images").symlink_to(images.absolute())
    coco = {
        "images": [
            {"id": name, "file_name": name, "gsd": gsd}
            for name, gsd in table.groupby("image").gsd.first().items()
        ],
        "annotations": [
            {
                "image_id": row.image,
                "category_id": 1,
                "bbox": [row.x, row.y, row.width, row.height],
                "iscrowd": int(max(row.width, row.height) < SMUDGE_PX),
            }
            for row in table.itertuples()
        ],
        "categories": [{"id": 1, "name": "aircraft"}],
    }
    (out / "annotations.json").write_text(json.dumps(coco))


if __name__ == "__main__":
    train, out = map(Path, sys.argv[1:])
    source = train / "aerial-airport"
    write(aerial_airport(source), source / "images", out / "aerial-airport")
    boxes = pd.read_csv(Path(__file__).with_name("ucmerced_boxes.csv"))
    write(boxes.assign(gsd=UCMERCED_GSD_M), train / "ucmerced-aircraft", out / "ucmerced")
