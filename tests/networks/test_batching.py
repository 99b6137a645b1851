import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from PIL import Image

from howhard import Extractor, HowhardError
from howhard.core.turns import Turn
from howhard.networks import torch_network
from howhard.networks.batching import Batcher
from howhard.networks.naming import backbone_spec


def submit_together(batcher, turn, jobs):
    """Every job is waiting before any has a turn."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        with turn:
            futures = [pool.submit(batcher, views) for views in jobs]
            while len(batcher._waiting) < len(jobs):
                time.sleep(0.001)
        return futures


def test_waiting_pictures_share_batches_of_one_size_and_each_gets_its_own_result():
    shapes, turn = [], Turn()

    def run(views):
        shapes.append(views.shape[:2])
        return {"sum": views.sum((1, 2, 3))}

    jobs = [np.full((2, 3 + number % 2, 1, 1), number) for number in range(10)]
    futures = submit_together(Batcher(run, 8, turn), turn, jobs)
    assert [future.result()["sum"].tolist() for future in futures] == [job.sum((1, 2, 3)).tolist() for job in jobs]
    assert sorted(shapes) == [(8, 3), (8, 3), (8, 4), (8, 4)]


def test_a_failed_batch_leaves_nobody_waiting():
    def run(views):
        raise HowhardError(threading.current_thread().name)

    batcher = Batcher(run, 4, turn := Turn())
    futures = submit_together(batcher, turn, [np.zeros((1, 2, 2, 3))] * 3)
    assert all(isinstance(future.exception(), HowhardError) for future in futures)
    assert not batcher._waiting


def test_a_real_networks_features_do_not_depend_on_the_rest_of_its_batch(photos, monkeypatch):
    monkeypatch.setattr(torch_network, "batch_size", lambda spec, device: 4)
    extractor = Extractor(backbone_spec("resnet18", size=64), "cpu")
    pictures = [Image.open(path).convert("RGB") for path in sorted(photos.iterdir())] * 2
    alone = [extractor(picture)["embedding"] for picture in pictures]
    with ThreadPoolExecutor(extractor.workers) as pool:
        together = [arrays["embedding"] for arrays in pool.map(extractor, pictures)]
    assert extractor.workers >= 8
    np.testing.assert_equal(together, alone)


def test_a_gpu_gets_many_pictures_at_once_and_a_processor_one():
    spec = backbone_spec("resnet18", flip="mean")
    assert [torch_network.batch_size(spec, torch.device(name)) for name in ("cpu", "cuda")] == [2, 32]
