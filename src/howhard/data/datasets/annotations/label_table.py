"""A table of `image,label`, with a row for each label of an image. An empty label means that the image has none."""

from howhard.core.errors import HowhardError
from howhard.data.datasets.annotations import tabular
from howhard.data.datasets.annotations.draft import Draft, Request, file_format
from howhard.data.datasets.evidence import Evidence
from howhard.data.tables.cells import Table
from howhard.data.tables.reader import Columns, read_table


def with_labels(file: Evidence, *names: str) -> tuple[Table, str] | None:
    """The table, and its column that has the first of `names`. Two columns need no header."""
    if file.table is not None:
        column = file.column(*names)
        return (file.table, column) if column and not tabular.hints_at_boxes(file) else None
    if file.xml_tag or file.ending == ".json" or file.is_folder:
        return None
    try:
        return read_table(file.path, Columns({"image": (), "label": ()}, headerless=True)), "label"
    except HowhardError:
        return None


def _read(file: Evidence, _: Request) -> Draft:
    table, column = with_labels(file, *tabular.LABEL_NAMES) or (tabular.table_of(file), "label")
    rows = tabular.image_rows(file, table, tabular.labels_in(table, column))
    objects = rows.drop_nulls("label").unique(["image", "label"], keep="first", maintain_order=True)
    return Draft(rows.drop("label"), objects, keeps_names=True)


FORMAT = file_format("table", "a table of labels", lambda file: bool(with_labels(file, *tabular.LABEL_NAMES)), _read)
