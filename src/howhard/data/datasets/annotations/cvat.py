"""CVAT for images 1.1: one XML file, with an <image> for each image."""

from contextlib import suppress
from dataclasses import replace
from xml.etree.ElementTree import Element

import polars as pl

from howhard.core.errors import HowhardError
from howhard.data.datasets.annotations.draft import Draft, Request, file_format
from howhard.data.datasets.annotations.drawings import Box, Mark, around, around_ellipse, around_turned, drawn
from howhard.data.datasets.annotations.xml_files import read_xml
from howhard.data.datasets.assembly import finite_number, flag_from
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.spelling import tidy

_COLUMNS = {"image": pl.String, "width": pl.Float64, "height": pl.Float64, "record": pl.String, "split": pl.String}
_WITHOUT_AREA = ("tag", "points", "polyline")


def _claims(file: Evidence) -> bool:
    return file.xml_tag == "annotations" and any(tag in file.head for tag in ("<version>", "<meta", "<image id="))


def _read(file: Evidence, _: Request) -> Draft:
    root = read_xml(file.path)
    if root.find("track") is not None and root.find("image") is None:
        raise HowhardError(
            f"{file.path} is CVAT for video, whose frames have no file names. Export the task as CVAT for images 1.1."
        )
    elements, rows = root.findall("image"), []
    marks: list[Mark] = []
    # A project's subsets each have their own folder, and may each hold a file of the same name.
    is_divided = len({image.get("subset") for image in elements}) > 1
    for image in elements:
        name = f"{image.get('subset')}/" * is_divided + image.get("name", "")
        where = f"{file.path}, image {image.get('name')}"
        try:
            if not image.get("name"):
                raise ValueError("it has no name")
            size = [finite_number(image.get(side, "0")) for side in ("width", "height")]
            rows.append((name, *size, image.get("id"), image.get("subset")))
            marks += (_mark(shape, name, where) for shape in image if shape.get("outside") != "1")
        except ValueError as error:
            raise HowhardError(f"{where}: {error}.") from error
    draft = drawn(pl.DataFrame(rows, _COLUMNS, orient="row"), marks)
    declared = (label for label in root.iterfind("meta/*/labels/label") if label.find("parent") is None)
    names = [*(tidy(label.findtext("name") or "") for label in declared), *draft.objects["label"].unique().sort()]
    return replace(draft, classes={name: number for number, name in enumerate(dict.fromkeys(filter(None, names)))})


def _mark(shape: Element, image: str, where: str) -> Mark:
    label = tidy(shape.get("label", ""))
    written = {own.get("name"): own.text for own in shape.iterfind("attribute")} | {"occluded": shape.get("occluded")}
    flags = {}
    for name in ("truncated", "occluded", "difficult"):
        with suppress(ValueError):  # A team's own attribute of that name may hold any word.
            flags[name] = flag_from(written.get(name) or "")
    return Mark(image, label, None if shape.tag in _WITHOUT_AREA else _box(shape), where, **flags)


def _box(shape: Element) -> Box | None:
    def numbers(*names: str) -> list[float]:
        return [finite_number(shape.get(name, "")) for name in names]

    degrees = finite_number(shape.get("rotation", "0"))
    match shape.tag:
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            return around_turned((left, top, right, bottom), degrees, ((left + right) / 2, (top + bottom) / 2))
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            return around_ellipse(x, y, radius_x, radius_y, degrees)
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return left, top, left + width, top + height
        case "cuboid":
            ends = [f"{corner}{face}" for corner in ("tl", "tr", "bl", "br") for face in (1, 2)]
            return around(numbers(f"x{end}", f"y{end}") for end in ends)
        case "polygon":
            return around(_points(shape))
        case "skeleton":
            points = [point for joint in shape.iterfind("points[@outside='0']") for point in _points(joint)]
            return around(points) if points else None
    raise ValueError(f"<{shape.tag}> is no shape that is known")


def _points(shape: Element) -> list[tuple[float, float]]:
    pairs = (point.partition(",") for point in shape.get("points", "").split(";"))
    return [(finite_number(x), finite_number(y)) for x, _, y in pairs]


FORMAT = file_format("cvat", "CVAT XML", _claims, _read)
