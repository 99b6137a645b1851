import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from howhard.cli.app import main

pytest_plugins = ["tests.scenes"]

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOWHARD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder that holds vsd/, trials/ and formats/."""
    if not os.environ.get("HOWHARD_TEST_DATA"):
        pytest.skip("HOWHARD_TEST_DATA is not set; see docs/contributing.md")
    return Path(os.environ["HOWHARD_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of real, freely licensed photographs. Tests must not change it."""
    import skimage.data

    folder = tmp_path_factory.mktemp("photos")
    for name in ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg"):
        shutil.copy(Path(skimage.data.data_dir, name), folder)
    return folder


@pytest.fixture(scope="session")
def small_data(data, tmp_path_factory):
    """Sixty photographs of the paper's data, laid out as the official download is."""
    folder = tmp_path_factory.mktemp("paper")
    for name in ("VSD_dataset.csv", "split.csv"):
        shutil.copy(data / "vsd" / name, folder)
    for part, ending in (("JPEGImages", ".jpg"), ("Annotations", ".xml")):
        (target := folder / "VOCdevkit/VOC2012" / part).mkdir(parents=True)
        for photo in sorted((data / "vsd/VOC2012/JPEGImages").iterdir())[:60]:
            (target / f"{photo.stem}{ending}").symlink_to(data / "vsd/VOC2012" / part / f"{photo.stem}{ending}")
    return folder


@pytest.fixture
def mean_colour_network(tmp_path):
    """Makes a tiny ONNX backbone whose features are a view's mean colour."""
    import onnx

    def make(shape="N, 3, H, W"):
        graph = f"colour (float[{shape}] x) => (float[N, 3, 1, 1] y) {{ y = GlobalAveragePool(x) }}"
        onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {graph}'), tmp_path / "net.onnx")
        return tmp_path / "net.onnx"

    return make


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Run the howhard command in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run_command
