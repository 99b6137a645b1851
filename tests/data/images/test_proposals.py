import numpy as np
import pytest
from PIL import Image, ImageDraw

from howhard.data.images.proposals import propose


def test_the_best_window_frames_the_one_object():
    image = Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(image).ellipse((360, 40, 540, 200), fill="black")
    boxes, scores = propose(image, 10)
    assert boxes[0] == pytest.approx([0.6, 0.1, 0.9, 0.5], abs=0.04)
    assert len(boxes) == len(scores) <= 10
    assert (np.diff(scores) <= 0).all()


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (300, 200)])
def test_a_blank_image_has_no_windows(size):
    assert propose(Image.new("RGB", size, "grey"), 10)[0].shape == (0, 4)
