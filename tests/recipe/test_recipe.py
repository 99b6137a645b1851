import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import howhard
from howhard.networks.views import quickly_resized
from howhard.reproduce.data import PaperData
from recipe import shipped
from recipe.distillation import Schedule
from recipe.rounding import _rounded
from recipe.scenes import Scene
from recipe.spoiling import SPOILERS
from recipe.student import GRID, SIDE, _depthwise, _FixedFilter
from recipe.views import collage, framed, random_crop


@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (5, 2)])
def test_the_quick_backward_pass_is_the_true_one(kernel, stride):
    torch.manual_seed(0)
    inputs, weight = torch.randn(2, 4, 8, 8, requires_grad=True), torch.randn(4, 1, kernel, kernel)
    ours, theirs = (
        torch.autograd.grad(convolve(inputs, weight, None, stride).square().sum(), inputs)[0]
        for convolve in (_FixedFilter.apply, _depthwise)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(
    "view_of",
    [
        random_crop,
        lambda scene, random: framed(random_crop(scene, random), 0.5, random),
        lambda scene, random: collage([scene] * 2, (2, 1), random),
    ],
    ids=["crop", "framed", "collage"],
)
def test_boxes_and_cells_follow_the_pixels(view_of, monkeypatch):
    monkeypatch.setattr("recipe.views.backdrop", lambda image, random: Image.new("RGB", image.size))
    cells = np.zeros((GRID, GRID, 1), np.float32)
    cells[3:11, 2:8] = 1
    image = Image.fromarray(np.uint8(cells[..., 0] * 255)).resize((480, 320), Image.Resampling.NEAREST).convert("RGB")
    scene = Scene(image, cells, np.ones((1, 1)), np.array([[2, 3, 8, 11]]) / GRID)
    for seed in range(10):
        view = view_of(scene, np.random.default_rng(seed))
        bright = np.asarray(view.image.convert("L").reduce(16)) / 255
        assert np.abs(view.cells[..., 0] - bright).mean() < 0.05
        assert np.abs(view.object_maps()[..., 0] - bright).mean() < 0.04


@pytest.mark.parametrize("spoiler", dict.fromkeys(SPOILERS), ids=lambda spoiler: spoiler.__name__)
def test_a_stronger_spoiler_changes_more(spoiler, photos):
    pixels = quickly_resized(Image.open(photos / "coffee.png"), (SIDE, SIDE))
    mild, strong = (spoiler(Image.fromarray(pixels), strength, np.random.default_rng(0)) for strength in (0, 1))
    assert 0 < np.abs(mild - pixels.astype(int)).mean() < np.abs(strong - pixels.astype(int)).mean()


def test_rounding_with_compensation_beats_plain_rounding_on_correlated_inputs():
    torch.manual_seed(0)
    inputs, filters = torch.randn(500, 4).double() @ torch.randn(4, 32).double(), torch.randn(1, 8, 32).double()
    step = filters.abs().amax(2, keepdim=True) / 64
    careful, plain = _rounded(filters, inputs.T.cov()[None]), (filters / step).round() * step
    torch.testing.assert_close(careful / step, (careful / step).round())
    assert ((careful - filters) @ inputs.T).std() < 0.5 * ((plain - filters) @ inputs.T).std()


@pytest.mark.slow
def test_a_few_steps_make_both_models_and_fast_saw_only_train(small_data, photos, tmp_path):
    data = PaperData(small_data)
    shutil.copytree(photos, tmp_path / "more/photographs/flickr")
    shutil.copy(data.refs[data.val[0]].path, tmp_path / "more/photographs/flickr/copy.jpg")
    fast = shipped.build_fast(data, tmp_path / "more", Schedule(steps=2, batch=4), tmp_path)
    assert np.flatnonzero(fast.has_seen(ref.id for ref in data.refs)).tolist() == data.train.tolist()
    assert (
        f"views of {len(data.train) + 4} photographs" in fast.description.method
    )  # One is held out; the copy is gone.
    for model in (fast, shipped.build_accurate(data, fast)):
        howhard.save_model(model, tmp_path / "model")
        assert model.description.accuracy.n == len(data.val)
        assert howhard.load_model(tmp_path / "model").predict(photos / "coffee.png", heat=True).heat.shape == (16, 16)
