"""Which of the screens that time a response to an image are the trials. All of a study's logs are judged together."""

from collections.abc import Mapping

import polars as pl

from howhard.study.grading.logs.sheet import DoubtError

KIND = pl.concat_str("time_column", "screen")
"""A column of times, and what the program says of the screen: `rt trial_type=image-button-response`."""

# With fewer answers than this, none being right is no sign that they were not marked.
_MIN_TO_DOUBT_MARKS = 5
_RARE = 1 / 4

IS_MARKED = pl.col("correct").any() | pl.col("correct").count().is_between(1, _MIN_TO_DOUBT_MARKS - 1)
"""Where no right answer was set, most programs call every answer wrong."""


def trial_kinds(answers: pl.DataFrame) -> list[str]:
    """Of timed responses in the order given: the kinds that are trials.

    Instructions show one image only, and if some kind is marked right or wrong, the trials are. What is left are
    blocks of one task, unless two kinds answer the same showing of an image, or the program says that they differ.
    """
    kinds = answers.group_by("kind", maintain_order=True).agg(
        pl.first("program"), count=pl.len(), varied=pl.col("image").n_unique() > 1, marked=IS_MARKED
    )
    for sign in ("varied", "marked"):
        kinds = kinds.filter(pl.col(sign) | ~pl.col(sign).any().over("program"))
    counts: dict[str, int] = dict(kinds.select("kind", "count").iter_rows())
    while len(counts) > 1 and (pair := _rivals(left := answers.filter(pl.col("kind").is_in([*counts])), counts)):
        rarer, commoner = sorted(pair, key=counts.__getitem__)
        if counts[rarer] >= _RARE * counts[commoner]:
            raise _doubt(*(left.filter(kind=kind).row(0, named=True) for kind in pair))
        del counts[rarer]
    return [*counts]


def _rivals(answers: pl.DataFrame, counts: dict[str, int]) -> tuple[str, str] | None:
    same = {name: pl.col(name) == pl.col(name).shift() for name in ("file", "row", "image", "kind")}
    pairs = (
        answers.with_columns(before=pl.col("kind").shift(), same_row=same["row"])
        .filter(same["file"], same["image"], ~same["kind"])
        .group_by("before", "kind", maintain_order=True)
        .agg(pl.len(), pl.col("same_row").any())
    )
    for first, second, count, same_row in pairs.iter_rows():
        if same_row or count > min(counts[first], counts[second]) / 2:
            return first, second
    tasks = answers.group_by("program", "task", maintain_order=True).agg(pl.col("kind").mode().min())
    for (kinds,) in tasks.group_by("program", maintain_order=True).agg("kind").drop("program").iter_rows():
        if len(different := [*dict.fromkeys(kinds)]) > 1:
            return different[0], different[1]
    return None


def _doubt(first: Mapping[str, str], second: Mapping[str, str]) -> DoubtError:
    if first["screen"] == second["screen"]:
        names, option = [f"column '{one['time_column']}'" for one in (first, second)], "`columns={'rt': …}`"
    else:
        names, option = [one["screen"].strip() for one in (first, second)], "`where=`"
    return DoubtError(
        f"{first['file']} has two kinds of timed response to images: {names[0]}, and {names[1]}. "
        f"Pick one with {option}."
    )
