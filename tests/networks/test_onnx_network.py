import numpy as np
import pytest
from PIL import Image

from howhard import Extractor, HowhardError
from howhard.networks.naming import backbone_spec
from howhard.networks.views import quickly_resized


def test_a_network_that_takes_other_pictures_is_refused_before_any_is_read(mean_colour_network):
    with pytest.raises(HowhardError, match="cannot run on 32 × 32 RGB"):
        Extractor(backbone_spec(mean_colour_network("1, 3, 32, 48")))


def test_a_file_that_is_not_a_network_is_refused_quietly(tmp_path, capfd):
    (tmp_path / "net.onnx").write_text("<html>")
    with pytest.raises(HowhardError, match=r"net\.onnx is not an ONNX network"):
        backbone_spec(tmp_path / "net.onnx")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("size", [(600, 400), (225, 223), (224, 224), (40, 30), (1, 1), (3, 20_000), (5000, 2)])
def test_the_quick_resizer_gives_nearly_pillows_pixels_at_any_size(photos, size):
    picture = Image.open(photos / "coffee.png").resize(size)
    pillows = np.asarray(picture.resize((224, 224), Image.Resampling.BILINEAR), int)
    assert np.abs(quickly_resized(picture, (224, 224)) - pillows).mean() < 4
