import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from howhard import load_model
from howhard.core.errors import ImageError
from howhard.data.images import opening
from howhard.data.images.decoder import MAX_SIDE, decode, header

# For each EXIF orientation, how a camera stores an upright picture.
STORED_AS = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90"}
STORED_AS |= {7: "TRANSVERSE", 8: "ROTATE_270"}


@pytest.fixture(scope="module")
def photo(photos):
    return Image.open(photos / "coffee.png").resize((96, 64))


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def difference(first, second):
    assert first.size == second.size
    return np.abs(np.asarray(first.convert("RGB"), float) - np.asarray(second.convert("RGB"), float)).mean()


def failure(data, **options):
    with pytest.raises(ImageError) as caught:
        decode(data, **options)
    return caught.value


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "JPEG2000", "PPM"])
def test_every_format_gives_the_picture_and_fails_when_cut_short(photo, kind):
    data = saved(photo, kind)
    assert difference(decode(data).image, photo) < 7
    assert failure(data[: len(data) // 2]).status in {"truncated", "damaged"}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_pictures_are_turned_upright_once(photo, kind, orientation, tmp_path):
    stored = photo.transpose(Image.Transpose[STORED_AS[orientation]]) if orientation in STORED_AS else photo
    exif = Image.Exif()
    exif[0x0112] = orientation
    (file := tmp_path / "photo").write_bytes(saved(stored, kind, exif=exif))
    picture = decode(file.read_bytes())
    assert picture.size == header(file).size == photo.size
    assert difference(picture.image, photo) < 7


def test_broken_metadata_and_profiles_do_not_cost_the_picture(photo):
    data = saved(photo, "JPEG", exif=b"Exif\0\0not a directory at all", icc_profile=b"not a profile")
    assert difference(decode(data).image, photo) < 7


def test_cmyk_and_lab_become_srgb(photo):
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.profileToProfile(photo, *profiles, outputMode="LAB")
    assert difference(decode(saved(lab, "TIFF")).image, photo) < 3
    assert difference(decode(saved(photo.convert("CMYK"), "JPEG", quality=95)).image, photo) < 5


def test_an_embedded_profile_is_applied(photo):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed = srgb.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))
    swapped = renamed.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    stored = Image.merge("RGB", photo.split()[::-1])
    file = saved(stored, "PNG", icc_profile=swapped)
    assert difference(decode(file).image, photo) < 1
    tagged, plain, ignored = (load_model("fast").predict(image) for image in (file, photo, stored))
    assert difference(tagged.picture, photo) < 1
    assert np.abs(tagged.embedding - plain.embedding).sum() < np.abs(ignored.embedding - plain.embedding).sum() / 5


@pytest.mark.parametrize(
    ("widen", "is_stretched"),
    [
        (lambda grey: grey.astype(np.uint16) * 257, False),
        (lambda grey: grey.astype(np.uint16) * 16, True),
        (lambda grey: grey.astype(np.uint16) + 300, True),
        (lambda grey: grey.astype(np.float32) / 255, False),
        (lambda grey: grey.astype(np.float32) * 40 - 1000, True),
    ],
)
def test_deep_grey_is_scaled(widen, is_stretched):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (8, 1))
    picture = decode(saved(Image.fromarray(widen(ramp)), "TIFF"))
    assert difference(picture.image, Image.fromarray(ramp)) < 0.5
    assert bool(picture.notes) == is_stretched


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_flattened_on_white(mode):
    clear = saved(Image.new(mode, (8, 8)), "PNG", **({"transparency": 0} if mode == "P" else {}))
    assert decode(clear).image.getextrema() == ((255, 255),) * 3


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "WEBP", "PNG"])
def test_an_animation_gives_its_first_frame_with_a_note(photo, kind):
    picture = decode(saved(photo, kind, save_all=True, append_images=[photo.rotate(180)]))
    assert difference(picture.image, photo) < 7
    assert "first" in picture.notes[0]


@pytest.mark.parametrize(
    ("data", "status", "cause"),
    [
        (b"", "empty", "empty"),
        (b"<!DOCTYPE html><html>Not found", "not_an_image", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1", "not_an_image", "LFS"),
        (b"\0\0\0\x18ftypmp42" + bytes(40), "not_an_image", "video"),
        (np.zeros((5, 6, 7)), "not_an_image", "channels"),
    ],
)
def test_what_is_not_an_image_says_what_it_is(data, status, cause):
    error = failure(data)
    assert (error.status, cause in str(error)) == (status, True)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "GIF"])
def test_our_pixel_limit_applies_and_pillows_does_not(photo, kind, monkeypatch):
    data = saved(photo, kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert decode(data).size == photo.size
    assert "`max_pixels=`" in str(failure(data, max_pixels=1000))
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_large_pictures_shrink_but_not_below_what_was_asked(photo, kind):
    picture = decode(saved(photo.resize((1500, 1000)), kind), min_side=100)
    assert picture.size == (1500, 1000)
    assert 100 <= picture.image.height < 400


def test_arrays_of_every_usual_kind_give_one_picture(photo):
    pixels = np.asarray(photo)
    for array in (pixels / 255, pixels.astype(float), pixels.astype(int), pixels.transpose(2, 0, 1)):
        assert difference(decode(array).image, photo) == 0


def test_heic_without_the_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr(opening, "find_spec", lambda name: None)
    assert "pip install '.[heic]'" in str(failure(b"\0\0\0\x18ftypheic" + bytes(40)))


@given(st.sampled_from(["JPEG", "PNG", "GIF", "BMP", "WEBP"]), st.integers(0, 400), st.binary(min_size=1, max_size=6))
def test_damage_gives_a_picture_or_an_image_error(photo, kind, position, junk):
    data = saved(photo, kind)
    try:
        outcome = decode(data[:position] + junk + data[position + len(junk) :], max_pixels=10**6).image.mode
    except ImageError as error:
        outcome = error.status
    assert outcome in {"RGB", "truncated", "damaged", "not_an_image", "too_large", "empty"}


def test_a_sliver_of_a_picture_is_refused_from_its_header():
    Image.new("1", (1, MAX_SIDE + 1)).save(file := io.BytesIO(), "PNG")
    with pytest.raises(ImageError, match="pixels a side") as caught:
        decode(file.getvalue()[:100])
    assert caught.value.status == "too_large"


@pytest.mark.parametrize("ending", ["jpg", "tiff", "webp"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_the_header_gives_the_upright_size_and_the_orientation(tmp_path, ending, orientation):
    exif, path = Image.Exif(), tmp_path / f"photo.{ending}"
    exif[0x0112] = orientation
    Image.new("RGB", (40, 30)).save(path, exif=exif)
    assert header(path) == (decode(path.read_bytes()).size, orientation)
    assert header(path).size == ((30, 40) if orientation > 4 else (40, 30))
