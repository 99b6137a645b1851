"""OpenSesame and OSWeb: each row is the value of every variable when the logger ran. Times are in milliseconds."""

from howhard.study.grading.logs.sheet import Layout, Response, Sheet

NAME = "OpenSesame"


def claims(sheet: Sheet) -> bool:
    has_times = bool(sheet.matching("response_time(_.+)?"))
    return sheet.has("opensesame_version") or (has_times and sheet.find("subject_nr", "subject_parity") is not None)


def layout(sheet: Sheet) -> Layout:
    """`response_time` is whichever response came last, so each item's own column is better. `acc` is a running mean."""
    items = [_response(sheet, f"_{found[1]}") for found in sheet.matching("response_time_(.+)")]
    if sheet.has("response_time"):
        items = [item for item in items if sheet.has(item.time.replace("response_time", "count", 1))]
    return Layout(
        items or ([_response(sheet, "")] if sheet.has("response_time") else []),
        people=("subject_nr", "jatosWorkerId"),
        runs=sheet.text("datetime"),
    )


def _response(sheet: Sheet, item: str) -> Response:
    time, correct = f"response_time{item}", f"correct{item}"
    # A variable keeps its value until its item runs again, and a time limit leaves a time but no response.
    count = sheet.text(f"count{item}")
    given = (count != count.shift()).fill_null(True) & ~sheet.holds(f"response{item}", "^None$")
    is_last = (sheet.text(time) == sheet.text("response_time")).filter(given).mean() == 1
    if is_last and not sheet.holds(correct, "^(1|true)").any():
        correct = "correct"
    return Response(sheet.chosen(time), sheet.find(correct), "ms", given)
