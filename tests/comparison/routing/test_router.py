import math
import pickle

import pytest
from PIL import Image, ImageSequence

import howhard
from howhard.core.errors import UsageError


def router(threshold):
    return howhard.Router(threshold, cheap=lambda image: ("cheap", image), costly=lambda image: ("costly", image))


def test_images_above_the_threshold_go_to_the_costly_model(photos):
    images = sorted(photos.iterdir())
    scores = howhard.score(images).scores
    middle = sorted(scores)[2]
    expected = [("costly" if score > middle else "cheap", image) for image, score in zip(images, scores, strict=True)]
    assert router(middle).map(images) == expected
    assert router(middle)(images[0]) == expected[0]


def test_an_unreadable_image_goes_to_the_costly_model():
    assert router(99)(b"no image") == ("costly", b"no image")


def test_infinite_thresholds_send_everything_one_way():
    assert (router(math.inf).are_hard([b""]), router(-math.inf).are_hard([b""])) == ([False], [True])


def test_a_used_router_pickles(photos):
    images = sorted(photos.iterdir())
    used = howhard.Router(sorted(howhard.score(images).scores)[2], cheap=str, costly=repr)
    answers = used.map(images)
    assert pickle.loads(pickle.dumps(used)).map(images) == answers


def test_each_frame_of_an_iterator_is_routed_and_answered_as_itself(photos, tmp_path):
    frames = [Image.open(path).convert("RGB").resize((128, 128)) for path in sorted(photos.iterdir())]
    frames[0].save(tmp_path / "frames.tif", save_all=True, append_images=frames[1:])
    threshold = sorted(howhard.score(frames).scores)[2]
    routed = howhard.Router(threshold, cheap=lambda image: image.tobytes(), costly=lambda image: image.tobytes()[:9])
    with Image.open(tmp_path / "frames.tif") as stack:
        assert routed.map(ImageSequence.Iterator(stack)) == routed.map(frames)


def test_a_folder_is_refused(photos):
    with pytest.raises(UsageError, match="single images"):
        router(3)(photos)
