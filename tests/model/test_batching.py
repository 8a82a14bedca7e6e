"""Batches for a GPU, checked on the CPU."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

import planespotter
from planespotter.model import loading, saved_model
from planespotter.model.batching import Batcher
from planespotter.model.detector import Meter
from tests.kit.scenes import wide_scene


def test_threads_share_full_batches_and_get_their_own_outputs():
    batcher, meter, start = Batcher(), Meter(), Barrier(8)
    network = batcher.network(lambda batch: batch.sum(axis=(1, 2, 3)), lambda _: 32)

    def search(number):
        with batcher.session():
            start.wait()
            return list(
                network((np.full((1, 1, 1), number + each, np.uint8) for each in range(13)), meter)
            )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(search, range(8))) == [
            list(range(number, number + 13)) for number in range(8)
        ]
    assert meter.batch_sizes == [32, 32, 32, 8]


def test_a_failure_reaches_its_caller_and_the_next_batch_still_runs():
    network = Batcher().network(lambda batch: batch if batch.any() else 1 / 0, lambda _: 4)
    with pytest.raises(ZeroDivisionError):
        list(network([np.zeros(1, np.uint8)], Meter()))
    assert list(network([np.ones(1, np.uint8)], Meter())) == [1]


def test_a_whole_job_gives_tensorflow_one_shape_for_each_network(airport, tmp_path, monkeypatch):
    real, shapes = saved_model._signature, set()

    def recording(*given):
        function = real(*given)
        return lambda pixels: shapes.add(pixels.shape) or function(pixels)

    monkeypatch.setattr(saved_model, "_signature", recording)
    loading._load.cache_clear()
    scene = wide_scene(tmp_path / "a.tif", airport)
    assert len(planespotter.detect(scene, runtime="tensorflow", workers=4)) == len(
        planespotter.detect(scene)
    )
    loading._load.cache_clear()
    assert len(shapes) == 3
