"""Run the code blocks of docs/ecosystem.md as they are printed."""

import json
import os
import re
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import howhard

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs/ecosystem.md"
CLASSES = {"people": ["astronaut.png", "camera.png"], "things": ["chelsea.png", "coffee.png", "rocket.jpg"]}


@pytest.fixture
def expected(tmp_path, photos, monkeypatch):
    """Each photograph's score by its name, easiest first."""
    monkeypatch.chdir(tmp_path)
    for label, names in CLASSES.items():
        (folder := Path("photos", label)).mkdir(parents=True)
        for name in names:
            shutil.copy(photos / name, folder)
    return {Path(image).name: score for image, score in howhard.score("photos").frame.sort("score")[:, :2].rows()}


@pytest.fixture
def follow(expected, run, run_offline, tmp_path):
    """Follow one section of the page, and return the value of `question` as its code leaves things."""

    def follow_section(title, question, *, needs=None, python=(sys.executable,), **environment):
        if needs and not find_spec(needs):
            pytest.skip(f"{needs} is not installed")
        section = PAGE.read_text("utf-8").split(f"\n## {title}\n")[1].split("\n## ")[0]
        for command in re.findall(r"(?s)```bash\nhowhard (.*?)```", section):
            assert run(*shlex.split(command)).status == 0
        blocks = re.findall(r"(?s)```python\n(.*?)```", section)
        Path("recipe.py").write_text("\n".join([*blocks, f"import json; print(json.dumps({question}))"]), "utf-8")
        out = run_offline(*python, "recipe.py", env=os.environ | {"HOME": str(tmp_path), **environment})
        return json.loads(out.splitlines()[-1])

    return follow_section


def test_pandas(follow, expected):
    question = "[by_class['count'].to_dict(), hardest['score'].tolist(), mine['difficulty'].fillna('none').tolist()]"
    counts, hardest, mine = follow("pandas", question, needs="pandas")
    assert counts == {label: len(names) for label, names in CLASSES.items()}
    assert hardest == list(expected.values())[:-4:-1]
    assert mine == [expected["rocket.jpg"], expected["chelsea.png"], "none"]


def test_pytorch(follow, expected):
    question = "[[sampler.set_epoch(n) or [paths[at] for at in sampler] for n in (0, 2)], images.shape[1:]]"
    (first, last), shape = follow("PyTorch", question, needs="torchvision")
    assert {Path(path).name for path in first} == set(list(expected)[:2])
    assert {Path(path).name for path in last} == set(expected)
    assert shape == [3, 64, 64]


def test_hugging_face_datasets(follow, expected, tmp_path):
    question = "[easiest_first.cast_column('image', Image(decode=False)).to_list(), list(from_parquet)]"
    rows, stored = follow(
        "Hugging Face datasets", question, needs="datasets", HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path)
    )
    assert [(Path(row["image"]["path"]).name, row["difficulty"]) for row in rows] == list(expected.items())
    assert {row["image"].removeprefix("train.parquet::"): row["score"] for row in stored} == expected


def test_parquet_files_as_the_hub_holds_them(expected, run_offline, tmp_path):
    """With the images' bytes in them, beside masks and a column of sound that is stored in the same way."""
    if not find_spec("datasets"):
        pytest.skip("datasets is not installed")
    code = """
from pathlib import Path
from datasets import Audio, Dataset, Features, Image
from datasets.arrow_writer import ParquetWriter
features = Features(image=Image(), mask=Image())
with ParquetWriter(features=features, path="data/a.parquet", embed_local_files=True) as file:
    for path in Path("photos").glob("*/*"):
        file.write({"image": str(path), "mask": str(path)})
    file.finalize()
Dataset.from_parquet("data/a.parquet").rename_column("mask", "speech").cast_column(
    "speech", Audio(decode=False)
).to_parquet("data/b.parquet")"""
    Path("data").mkdir()
    run_offline(sys.executable, "-c", code, env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)})
    shutil.rmtree("photos")
    table = howhard.score("data")
    assert dict(zip(table.images, table.scores, strict=True)) == {
        f"data/{file}.parquet::{name}": score for file in "ab" for name, score in expected.items()
    }
    assert table.skipped == {"segmentation mask": len(expected)}


def test_fiftyone(follow, expected):
    if not (python := os.environ.get("HOWHARD_FIFTYONE_PYTHON")) or not shutil.which("mongod"):
        pytest.skip("This needs HOWHARD_FIFTYONE_PYTHON, and mongod on PATH; .ci/slow sets both up")
    database = "mongod --dbpath db --logpath db.log --bind_ip 127.0.0.1 --nounixsocket --fork"
    paths, scores = follow(
        "FiftyOne",
        "dataset.load_saved_view('hardest first').values(['filepath', 'difficulty'])",
        python=("sh", "-c", f'mkdir db && {database} && "$@"', "sh", python),
        FIFTYONE_DO_NOT_TRACK="true",
        FIFTYONE_DATABASE_URI="mongodb://127.0.0.1:27017",
    )
    assert [(Path(path).name, score) for path, score in zip(paths, scores, strict=True)] == list(expected.items())[::-1]
