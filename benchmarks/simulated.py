"""Seeded, simulated inputs of any size. Each function writes its files into the current folder."""

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import howhard
from benchmarks import study_crowds, study_setup
from howhard.copies.fingerprint import BITS, as_text
from howhard.core.statistics import Floats, Indices
from howhard.document.explorer.previews import most_wanted
from howhard.study.database import open_study

Photos = Sequence[Image.Image]

_SEED = 2016
_COCO_CLASSES, _VOC_CLASSES = 80, 20
_FALSE_ALARMS_PER_IMAGE = 10
_REPEATED_PICTURES = 10


def nothing(size: int, photos: Photos) -> None:
    """For a job that takes no input."""


def score_tables(rows: int, photos: Photos) -> None:
    """`scores.csv` as `howhard score` writes it, for folders of 100 images, and a shuffled `human.csv`."""
    generator, number = np.random.default_rng(_SEED), pl.int_range(rows)
    score = pl.lit(generator.lognormal(1.2, 0.1, rows))
    table = pl.select(
        image=pl.format("photos/{}/{}.jpg", number // 100, number),
        score=score.round(4),
        percentile=(100 * score.rank() / rows).round(1),
        low=(score - 0.4).round(4),
        high=(score + 0.6).round(4),
        status=pl.lit("ok"),
        note=pl.lit(None, pl.String),
        model=pl.lit("simulated"),
        fingerprint=pl.Series(map(as_text, generator.integers(256, size=(rows, BITS // 8), dtype=np.uint8))),
    )
    table.write_csv("scores.csv")
    human = table.select("image", pl.col("score") + generator.normal(0, 0.3, rows))
    human[generator.permutation(rows)].write_csv("human.csv")
    # Only the images that a report may show need a file.
    scores = table["score"].to_numpy()
    names = table["image"].gather(most_wanted(scores, np.argsort(-scores), []))
    for at, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if at < _REPEATED_PICTURES:
            _mosaic(photos, at).save(name)
        else:
            Path(name).hardlink_to(names[at % _REPEATED_PICTURES])


def features(rows: int, photos: Photos) -> None:
    """`features.npy`, as wide as VGG-16's, and `targets.npy`."""
    generator = np.random.default_rng(_SEED)
    matrix = generator.standard_normal((rows, 4096), np.float32)
    np.save("features.npy", matrix)
    np.save("targets.npy", matrix[:, :20].mean(1) + generator.normal(0, 0.2, rows))


def coco_with_masks(images: int, photos: Photos) -> None:
    """`truth.json`, with as many objects for its size as COCO's train2017 and polygons as long, and `scores.csv`."""
    _write_truth(images, objects_each=7, polygon_points=30)


def detections(images: int, photos: Photos) -> None:
    """`truth.json`, `scores.csv`, and the results of two detectors: `small.json` and `large.json`."""
    owners, classes, boxes = _write_truth(images, objects_each=2.5, polygon_points=3)
    generator, alarms = np.random.default_rng([_SEED, 1]), _FALSE_ALARMS_PER_IMAGE * images
    for name, recall, jitter in (("small", 0.6, 8), ("large", 0.85, 4)):
        found = generator.random(len(owners)) < recall
        near = np.abs(boxes[found] + generator.normal(0, jitter, (found.sum(), 4)))
        results = {
            "image_id": np.append(owners[found], generator.integers(images, size=alarms)),
            "category_id": np.append(classes[found], generator.choice(classes, alarms)),
            "bbox": np.vstack([near, generator.uniform(20, 240, (alarms, 4))]).round(2),
            "score": np.append(generator.beta(4, 2, found.sum()), generator.beta(1, 6, alarms)).round(4),
        }
        pl.DataFrame(results).write_json(f"{name}.json")


def _write_truth(images: int, objects_each: float, polygon_points: int) -> tuple[Indices, Indices, Floats]:
    """Each object's image, class and box."""
    generator = np.random.default_rng(_SEED)
    counts = generator.poisson(objects_each, images)
    owners = np.repeat(np.arange(images), counts)
    classes = generator.zipf(1.3, len(owners)) % _COCO_CLASSES
    boxes = generator.uniform(20, 240, (len(owners), 4)).round(2)
    polygon = generator.uniform(0, 480, 2 * polygon_points).round(2).tolist()
    head = {
        "images": [{"id": n, "file_name": f"{n:012}.jpg", "width": 640, "height": 480} for n in range(images)],
        "categories": [{"id": n, "name": f"class {n}"} for n in range(_COCO_CLASSES)],
    }
    objects = pl.DataFrame({"image_id": owners, "category_id": classes, "bbox": boxes}).with_row_index("id")
    # One polygon serves for all, so it is turned into text once.
    annotations = objects.write_json().replace("}", f', "iscrowd": 0, "segmentation": [{polygon}]}}')
    Path("truth.json").write_text(f'{json.dumps(head)[:-1]}, "annotations": {annotations}}}')
    scores = 3 + 0.05 * counts + generator.normal(0, 0.3, images)
    pl.DataFrame({"image": [f"{n:012}" for n in range(images)], "score": scores}).write_csv("scores.csv")
    return owners, classes, boxes


def photographs(images: int, photos: Photos, distinct: int | None = None) -> None:
    """Mosaics in `images/`, with arbitrary `scores.csv`, `questions.csv` and `labels.csv`; a quarter in `few.csv`."""
    generator, names = np.random.default_rng(_SEED), [f"images/{n:06}.jpg" for n in range(images)]
    Path("images").mkdir()
    for at, name in enumerate(names):
        if distinct and at >= distinct:
            Path(name).hardlink_to(names[at % distinct])
        else:
            _mosaic(photos, at).save(name, quality=90)
    classes = np.arange(images) % np.clip(images // 8, 2, _VOC_CLASSES)
    labels = pl.DataFrame({"image": names, "label": [f"class {n}" for n in classes]})
    labels.write_csv("labels.csv")
    labels.head(images // 4).write_csv("few.csv")
    asked = (labels.select("image", target=pl.lit(name), present=name == "cat") for name in ("cat", "owl"))
    pl.concat(asked).write_csv("questions.csv")
    pl.DataFrame({"image": names, "score": generator.lognormal(1.2, 0.1, images)}).write_csv("scores.csv")


def repeated_photographs(images: int, photos: Photos) -> None:
    """The same few pictures, so that a cache fills in seconds. Learning does as much work on them as on any."""
    photographs(images, photos, _REPEATED_PICTURES)


def _mosaic(photos: Photos, number: int) -> Image.Image:
    """Four crops, turned and mixed so that no two results are near-copies. It has the size of a VOC photograph."""
    generator, picture = np.random.default_rng([_SEED, number]), Image.new("RGB", (500, 376))
    for corner in product((0, 250), (0, 188)):
        photo, start = photos[int(generator.integers(len(photos)))], generator.uniform(0, 0.6, 2)
        box = np.append(start, start + 0.4) * (photo.size * 2)
        tile = photo.resize((250, 188), Image.Resampling.BILINEAR, tuple(box))
        picture.paste(tile.rotate(generator.uniform(0, 360)), corner)
    return picture


def photographs_with_guesses(images: int, photos: Photos) -> None:
    """`photographs`, and the labels that two classifiers gave them: `small.csv` and `large.csv`."""
    photographs(images, photos)
    labels, generator = pl.read_csv("labels.csv"), np.random.default_rng(_SEED)
    for name, accuracy in (("small", 0.6), ("large", 0.85)):
        guess = pl.when(pl.lit(generator.random(images) < accuracy)).then("label").otherwise(pl.col("label").reverse())
        labels.with_columns(label=guess).write_csv(f"{name}.csv")


def video(seconds: int, photos: Photos) -> None:
    """`clip.mp4`, at 640 × 480 and 25 frames a second, with a new picture each second."""
    import av

    with av.open("clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 25, width=640, height=480)
        for second in range(seconds):
            frame = av.VideoFrame.from_image(_mosaic(photos, second)).reformat(640, 480, "yuv420p")
            for number in range(25):
                frame.pts = 25 * second + number
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def trials(count: int, photos: Photos) -> None:
    """`trials.csv`, from a typical crowd."""
    table, _ = study_crowds.simulate(study_crowds.Crowd(), count // study_crowds.Crowd.answers, _SEED)
    named = table.with_columns(participant=pl.format("p{}", "participant"), image=pl.format("{}.jpg", "image"))
    named.write_csv("trials.csv")


def finished_study(count: int, photos: Photos) -> None:
    """The folder `study`, in which each participant has answered all its 200 questions."""
    howhard.study.new(study_setup.write_questions(Path("pictures"), 100), "study")
    with open_study("study") as study, study.transaction():
        study.db.executemany(
            """INSERT INTO participants (token_hash, yes_key, code, status, total, done, joined_at, seen_at)
               VALUES (?, 'f', '', 'finished', 200, 200, 0, 0)""",
            ([str(person)] for person in range(count // 200)),
        )
        study.db.execute(
            """INSERT INTO trials (participant, position, question, state, response, rt_ms, display_width,
                                   display_height, pixel_ratio, input_device, frame_ms)
               SELECT p.id, q.id, q.id, 'done', present, 500 + p.id * q.id % 3001, 600, 450, 2, 'keyboard', 16.7
               FROM participants AS p CROSS JOIN questions AS q"""
        )
