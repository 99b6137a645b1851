import numpy as np
import pytest
import torch
from PIL import Image

import howhard
from howhard.models.folder import save_model
from howhard.reproduce.data import PaperData
from recipe.distillation import Schedule
from recipe.shipped import build_fast
from recipe.student import GRID, _depthwise, _FixedFilter
from recipe.views import Scene, random_view


@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (5, 2)])
def test_the_quick_backward_pass_is_the_true_one(kernel, stride):
    torch.manual_seed(0)
    inputs, weight = torch.randn(2, 4, 8, 8, requires_grad=True), torch.randn(4, 1, kernel, kernel)
    ours, theirs = (
        torch.autograd.grad(convolve(inputs, weight, stride).square().sum(), inputs)[0]
        for convolve in (_FixedFilter.apply, _depthwise)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("mosaic", [False, True])
def test_boxes_and_cells_follow_the_pixels(mosaic):
    cells = np.zeros((GRID, GRID, 1), np.float32)
    cells[4:12, 2:8] = 1
    image = Image.fromarray(np.uint8(cells[..., 0] * 255)).resize((480, 320), Image.Resampling.NEAREST).convert("RGB")
    scene = Scene(image, cells, np.ones((1, 1)), np.array([[2, 4, 8, 12]]) / GRID)
    for seed in range(10):
        view, _ = random_view([scene], 0, mosaic, np.random.default_rng(seed))
        bright = np.asarray(view.image.convert("L").reduce(16)) / 255
        assert np.abs(view.cells[..., 0] - bright).mean() < 0.04
        assert np.abs(view.object_maps()[..., 0] - bright).mean() < 0.04


def test_a_few_steps_make_a_model_that_scores_and_saw_only_train(small_data, tmp_path):
    data = PaperData(small_data)
    save_model(build_fast(data, Schedule(steps=2, batch=4), tmp_path, compile_graph=False), tmp_path / "model")
    model = howhard.load_model(tmp_path / "model")
    assert np.flatnonzero(model.has_seen(ref.id for ref in data.refs)).tolist() == data.train.tolist()
    assert model.description.accuracy.n == len(data.val)
    assert model.predict(data.refs[0].load(), heat=True).heat.shape == (GRID, GRID)
