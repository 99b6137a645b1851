"""PsyToolkit: whatever the script's `save` line lists, with spaces between and no header. `RT` is in milliseconds."""

from howhard.study.grading.logs.sheet import Layout, Sheet

NAME = "PsyToolkit"


def claims(sheet: Sheet) -> bool:
    return sheet.is_headerless and sheet.table.separator == " " and len(sheet.headers) > 1


def layout(sheet: Sheet) -> Layout:
    """Only the user knows which column is which."""
    return Layout([], statuses={"1": True, "2": False, "3": None})
