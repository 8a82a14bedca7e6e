"""YOLO26n-obb on OpenVINO, as an expert would run it: windowed reads, and a stream on each core.

    tuned_yolo.py NETWORK.xml FACTOR SCENE...

The weights are random, which times the same. Boxes are neither merged nor written. A network whose
name ends in -int8 is quantised with NNCF.
"""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import openvino
import rasterio

TILE_PX, OVERLAP_PX = 1024, 64
network, factor, scenes = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
cores = len(os.sched_getaffinity(0))

if not network.exists():
    import torch
    from ultralytics import YOLO

    module = YOLO("yolo26n-obb.yaml").model.fuse().eval()
    module.model[-1].export, module.model[-1].format = True, "openvino"
    example = torch.zeros(1, 3, TILE_PX, TILE_PX)
    module(example)
    traced = torch.jit.trace(module, example, check_trace=False)
    model = openvino.convert_model(traced, input=[example.shape], example_input=example)
    if network.stem.endswith("-int8"):
        import nncf

        samples = nncf.Dataset([torch.rand_like(example).numpy() for _ in range(4)])
        model = nncf.quantize(model, samples, subset_size=4, fast_bias_correction=True)
    steps = openvino.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(openvino.Type.u8)
    steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255)
    openvino.save_model(steps.build(), network, compress_to_fp16=False)

# OpenVINO chooses bfloat16 by itself where the processor has it.
compiled = openvino.Core().compile_model(
    network, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": cores}
)
local = threading.local()


def search_row(job: tuple[str, int]) -> None:
    scene, top = job
    if not hasattr(local, "request"):
        local.request = compiled.create_infer_request()
    with rasterio.open(scene) as raster:
        bottom = min(top + TILE_PX * factor, raster.height)
        shape = (3, (bottom - top) // factor, raster.width // factor)
        row = raster.read(window=((top, bottom), (0, raster.width)), out_shape=shape)
    if row.dtype != np.uint8:
        row = (row >> 3).astype(np.uint8)
    for left in range(0, row.shape[2] - OVERLAP_PX, TILE_PX - OVERLAP_PX):
        tile, part = np.zeros((1, 3, TILE_PX, TILE_PX), np.uint8), row[:, :, left : left + TILE_PX]
        tile[0, :, : part.shape[1], : part.shape[2]] = part
        local.request.infer(tile)


def rows(scene: str) -> product:
    with rasterio.open(scene) as raster:
        return product(
            [scene], range(0, raster.height - OVERLAP_PX * factor, (TILE_PX - OVERLAP_PX) * factor)
        )


with ThreadPoolExecutor(cores) as pool:
    list(pool.map(search_row, [job for scene in scenes for job in rows(scene)]))
