import json
import re
import shutil
from functools import partial

import geopandas
import numpy as np
import pytest
import shapely
from PIL import ExifTags, Image

from planespotter import UsageError
from planespotter.labels.sets import LabelledImage, LabelSet
from planespotter.labels.sources import open_source
from planespotter.schemas.kinds import IGNORED, KINDS
from planespotter.training.photos import PIECE_PX, pieces
from planespotter.training.synthetic.scene import SIDE_PX
from tests.kit.labels import (
    dataset,
    pictures,
    write_coco,
    write_dota,
    write_layer,
    write_voc,
    write_yolo,
)
from tests.kit.scenes import command, shapes_on_globe, write_scene

DRAWN = pictures()


def all_photos(*labels, **options):
    data = dataset(*labels, **options)
    return sorted(data.train + data.val, key=lambda photo: photo.source.path)


def edit(file, change):
    coco = json.loads(file.read_text())
    change(coco)
    file.write_text(json.dumps(coco))
    return file


@pytest.mark.parametrize(
    "write",
    [
        write_coco,
        write_yolo,
        write_voc,
        write_dota,
        write_layer,
        partial(write_layer, name="labels.geojson"),
    ],
)
def test_every_format_gives_the_same_pictures(tmp_path, write):
    for photo, drawn in zip(all_photos(write(tmp_path, DRAWN)), DRAWN, strict=True):
        loaded = photo.load()
        assert np.array_equal(loaded.pixels, drawn.pixels)
        assert loaded.boxes == pytest.approx(drawn.boxes, abs=0.05)


def test_whole_images_are_kept_apart_and_the_test_split_is_never_read(tmp_path):
    file = write_coco(tmp_path, DRAWN)
    data = dataset(file)
    assert (len(data.train), len(data.val)) == (3, 1)

    def split(coco):
        for image, name in zip(coco["images"], ("train", "val", "val", "test"), strict=True):
            image["split"] = name

    (tmp_path / "images" / "3.png").unlink()
    data = dataset(edit(file, split))
    assert [[photo.source.path.stem for photo in photos] for photos in (data.train, data.val)] == [
        ["0"],
        ["1", "2"],
    ]


def test_other_classes_are_not_aircraft(tmp_path):
    write_yolo(tmp_path, DRAWN[:1])
    (tmp_path / "labels" / "0.txt").write_bytes(
        b"\xef\xbb\xbf0 .5 .5 .2 .2\r\n\r\n1\t.1 .1 .3 .1 .3 .2 .1 .2\r\n"
    )
    with pytest.raises(UsageError, match="cannot tell which classes"):
        dataset(tmp_path)
    (tmp_path / "data.yaml").write_text("names: [aircraft carrier, Plane]")
    (photo,) = all_photos(tmp_path)
    assert photo.boxes / SIDE_PX == pytest.approx(np.array([[0.1, 0.1, 0.3, 0.2]]))


def test_a_photo_is_read_as_its_exif_turns_it(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (60, 40)).save(tmp_path / "a.jpg", exif=exif)
    (photo,) = pieces(LabelledImage(open_source(tmp_path / "a.jpg")))
    assert photo.load().pixels.shape == (60, 40, 3)


def test_a_large_deep_image_is_read_in_pieces(airport, tmp_path):
    source = open_source(write_scene(tmp_path / "a.tif", airport.pixels.astype(np.uint16) * 8))
    photos = list(pieces(LabelledImage(source, airport.boxes, airport.kinds)))
    assert len(photos) == 4
    assert sum(len(photo.boxes) for photo in photos) >= len(airport.boxes)
    for photo in photos:
        pixels = photo.load().pixels
        assert max(pixels.shape) <= PIECE_PX
        assert 30 < pixels.mean() < 200


def told(*labels):
    """Return the exit status, the aircraft to train and validate on, and standard error."""
    result = command("train", *labels, "--dry-run")
    counts = re.findall(r"(?:Training|Validating) on (\d+) aircraft", result.stdout)
    return result.exit_code, tuple(map(int, counts)), result.stderr


SIZES = [len(each.boxes) for each in DRAWN]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "expected an image_id, and a bbox"),
        ({"bbox": []}, "expected an image_id, and a bbox"),
        ({"bbox": [1, 2, -3, 4]}, "the box is empty"),
        ({"bbox": [9000, 2, 30, 40]}, "the box is empty, or outside"),
        ({"image_id": 99}, "no image has id 99"),
    ],
)
def test_one_bad_label_is_named_and_many_stop_the_run(tmp_path, change, cause):
    file = edit(write_coco(tmp_path, DRAWN), lambda coco: coco["annotations"][2].update(change))
    status, counts, said = told(file)
    assert (status, sum(counts)) == (0, sum(SIZES) - 1)
    assert "1 label was left out" in said
    assert f"annotations.json: annotations[2]: {cause}" in said
    status, _, said = told(
        edit(file, lambda coco: [each.update(change) for each in coco["annotations"][::2]])
    )
    assert (status, "too many" in said, cause in said) == (2, True, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda coco: coco["images"][1].update(file_name="gone.png"),
            "its image gone.png is not in",
        ),
        (lambda coco: coco["images"][1].update(width=700), "1.png: it was labelled at 700"),
        (lambda coco: coco.update(annotations=[]), "no aircraft are labelled"),
    ],
)
def test_a_missing_or_resized_image_is_named(tmp_path, change, cause):
    assert cause in told(edit(write_coco(tmp_path, DRAWN), change))[2]


@pytest.mark.parametrize(
    "line", ["0 0,5 0,5 0,1 0,1", "0 120 80 30 30", "0 .5 .5 .1", "0 .5 .5 nan .1"]
)
def test_bad_yolo_names_the_file_and_line(tmp_path, line):
    (write_yolo(tmp_path, DRAWN) / "labels" / "1.txt").write_text(f"0 .5 .5 .1 .1\n{line}")
    assert "1.txt: line 2: expected" in told(tmp_path)[2]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [(shapely.centroid, ": it is a point"), (lambda _: shapely.box(0, 0, 9, 9), " lies on none")],
)
def test_a_bad_feature_is_named(tmp_path, shape, cause):
    layer = geopandas.read_file(file := write_layer(tmp_path, DRAWN))
    layer.loc[4, "geometry"] = shape(layer.geometry[4])
    layer.to_file(file)
    status, counts, said = told(file)
    assert (status, sum(counts), f"labels.gpkg: feature 5{cause}" in said) == (
        0,
        sum(SIZES) - 1,
        True,
    )


def moved(folder, *pairs):
    for source, target in pairs:
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        (folder / source).rename(folder / target)


SPLITS = (("train", DRAWN[:1]), ("valid", DRAWN[1:2]), ("test", DRAWN[2:]))


def cvat_coco(folder):
    for split, drawn in SPLITS:
        write_coco(folder, drawn)
        moved(
            folder,
            ("annotations.json", f"annotations/instances_{split.title()}.json"),
            ("images/0.png", f"images/{split.title()}/0.png"),
        )


def roboflow_coco(folder):
    for split, drawn in SPLITS:
        write_coco(folder / split, drawn)
        moved(
            folder / split,
            ("annotations.json", "_annotations.coco.json"),
            ("images/0.png", "0.png"),
        )


def roboflow_yolo(folder):
    for split, drawn in SPLITS:
        write_yolo(folder / split, drawn)
    (folder / "data.yaml").write_text(
        "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [plane]"
    )
    (folder / "README.roboflow.txt").write_text("Exported.")


def ultralytics(folder):
    write_yolo(folder, DRAWN)
    moved(
        folder,
        *(
            (f"{kind}/{number}.{suffix}", f"{kind}/{'abcc'[number]}/{number}.{suffix}")
            for number in range(4)
            for kind, suffix in (("images", "png"), ("labels", "txt"))
        ),
    )
    (folder / "set.yaml").write_text(
        "path: /another/machine\ntrain: [images/a]\nval: images/b\nnames:\n  0: plane"
    )


def cvat_yolo(folder):
    for split, drawn in SPLITS:
        write_yolo(folder, drawn[:1])
        moved(
            folder,
            ("images/0.png", f"obj_{split}_data/0.png"),
            ("labels/0.txt", f"obj_{split}_data/0.txt"),
        )
        (folder / f"{split}.txt").write_text(f"data/obj_{split}_data/0.png\n")
    (folder / "obj.names").write_text("airplane\n")


def voc_with_image_sets(folder):
    (write_voc(folder, DRAWN) / "ImageSets/Main").mkdir(parents=True)
    for name, listed in (
        ("trainval", "0\n1"),
        ("train", "0"),
        ("val", "1"),
        ("test", "2\n3"),
        ("aeroplane_val", "0 1"),
    ):
        (folder / f"ImageSets/Main/{name}.txt").write_text(listed)


def dota_in_splits(folder):
    for split, drawn in SPLITS:
        write_dota(folder / split, drawn)


def layer_with_a_split_column(folder):
    layer = geopandas.read_file(file := write_layer(folder, DRAWN))
    layer.assign(Split=np.repeat(["Train", "validation", "test", "test"], SIZES)).to_file(file)


@pytest.mark.parametrize(
    "export",
    [
        cvat_coco,
        roboflow_coco,
        roboflow_yolo,
        ultralytics,
        cvat_yolo,
        voc_with_image_sets,
        dota_in_splits,
        layer_with_a_split_column,
    ],
)
def test_each_exports_own_splits_are_followed(tmp_path, export):
    export(tmp_path)
    assert told(tmp_path) == (0, tuple(SIZES[:2]), "")


def test_images_are_held_out_across_files_and_an_empty_validation_split_is_refused(tmp_path):
    files = [write_coco(tmp_path / str(number), [each]) for number, each in enumerate(DRAWN)]
    assert told(*files)[1][1] in SIZES
    assert told(*files[:2])[1] == (sum(SIZES[:2]), 0)
    roboflow_yolo(tmp_path / "set")
    (tmp_path / "set/valid/labels/0.txt").unlink()
    status, _, said = told(tmp_path / "set")
    assert (status, "validation split has no aircraft" in said) == (2, True)


def test_an_unknown_class_stops_the_run_until_classes_are_named(tmp_path):
    def name_classes(coco):
        coco["categories"] = [
            {"id": number, "name": name}
            for number, name in enumerate(["fighter", "Zeta", "car", "helicopter"])
        ]
        for number, each in enumerate(coco["annotations"]):
            each["category_id"] = number if number < 4 else 0

    file = edit(write_coco(tmp_path, DRAWN[:2]), name_classes)
    status, _, said = told(file)
    assert (status, "Zeta" in said, "--classes" in said) == (2, True, True)
    assert told(file, "--classes", "fighter,zta")[0] == 2
    kinds = np.concatenate(
        [each.kinds for each in LabelSet([file], chosen=["Fighter", "zeta=light"]).images()]
    )
    assert kinds[:3].tolist() == [KINDS.index("fighter"), KINDS.index("light"), IGNORED]
    assert (
        command(
            "train", file, "--classes", "fighter", "--dry-run", "-o", tmp_path / "sheet"
        ).exit_code
        == 0
    )
    assert [each.name for each in (tmp_path / "sheet").iterdir()] == ["labels.png"]


def test_ground_outside_a_labelled_area_is_not_learned(tmp_path):
    file = write_layer(tmp_path, DRAWN[:1])
    geopandas.GeoSeries(shapes_on_globe([[0, 0, SIDE_PX, 100]]), crs=4326).to_file(
        file, layer="AOI"
    )
    pixels = all_photos(file)[0].load().pixels
    assert (pixels[:99].any(), pixels[101:].any()) == (True, False)


def test_labels_over_two_looks_at_one_place_must_name_their_scene(tmp_path):
    file = write_layer(tmp_path, DRAWN[:1])
    shutil.copy(tmp_path / "0.tif", tmp_path / "later.tif")
    with pytest.raises(UsageError, match="`scene` column"):
        dataset(file)
    geopandas.read_file(file).assign(Scene="later").to_file(file)
    assert [photo.source.path.name for photo in all_photos(file)] == ["later.tif"]
