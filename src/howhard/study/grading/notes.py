"""What a researcher should be told about their trials."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from howhard.core.errors import some_of
from howhard.study.grading.cleaning import Cleaned
from howhard.study.grading.remarks import Remark, counted
from howhard.study.grading.settings import Cleaning
from howhard.study.grading.trials import SET_ASIDE, Recognised, Trials
from howhard.study.grading.weighing import QUESTION, Weighed

_ADVICE = {
    "too_slow": "Raise `max_time=`, or give `time_unit='ms'` if the times are in milliseconds.",
    "too_fast": "Lower `min_time=`, or name the right column with `columns={'rt': …}`.",
    "too_few": "Lower `min_answers=`, or name the column that tells people apart with `columns={'participant': …}`.",
    "few_and_slow": "Raise `max_mean_time=`.",
}


def why_nothing_is_left(read: Trials, cleaned: Cleaned, cleaning: Cleaning) -> str:
    if read.answers.is_empty():
        counts = "; ".join(f"{SET_ASIDE[why].lower()}: {count:,}" for why, count in read.set_aside.items() if count)
        advice = " If the practice trials are wanted, give `keep_practice=True`." if read.set_aside["practice"] else ""
        return f"There is no answer to score ({counts}).{advice}"
    rule = max(cleaned.removed, key=lambda removal: removal.trials)
    if rule.rule == "inaccurate":
        return f"Nobody is left, because of the accuracy rule. {_accuracy_advice(cleaned, cleaning)}"
    return (
        f"No answer is left. The rule against {rule.description.lower()} removed {rule.trials:,} of "
        f"{read.answers.height:,}. {_ADVICE[rule.rule]}"
    )


def _accuracy_advice(cleaned: Cleaned, cleaning: Cleaning) -> str:
    shares = cleaned.people["accuracy"].drop_nulls().to_numpy()
    lower = math.floor(np.quantile(shares, 0.1) * 20) / 20
    return (
        f"It asks for {cleaning.min_accuracy:.0%} right, and people here got {shares.min():.0%} to {shares.max():.0%}. "
        f"For a harder task, lower it: `min_accuracy={lower:g}` would keep "
        f"{(shares >= lower).sum():,} of {len(shares):,}."
    )


def remarks_on(read: Trials, cleaned: Cleaned, weighed: Weighed, cleaning: Cleaning) -> Iterator[Remark]:
    yield from read.remarks
    yield from _on_answers(read, weighed.answers)
    if (inaccurate := cleaned.people.filter(rule="inaccurate").height) > cleaned.people.height / 2:
        advice = _accuracy_advice(cleaned, cleaning)
        yield Remark(f"The accuracy rule removed {inaccurate:,} of {cleaned.people.height:,} people. {advice}")
    if cleaning.method != "paper" and "present" in weighed.covariates and _questions_look_like_noise(weighed):
        yield Remark(
            "Few questions were answered twice, so differences between an image's questions count as noise. The "
            "standard errors may be too large, and the reliability too low."
        )
    if read.design and read.design.min_accuracy != cleaning.min_accuracy:
        yield Remark(
            f"The study was run with `min_accuracy={read.design.min_accuracy:g}`, "
            f"but scored with {cleaning.min_accuracy:g}."
        )
    yield from map(_how_it_was_read, read.recognised)


def _questions_look_like_noise(weighed: Weighed) -> bool:
    return not weighed.by_question and weighed.answers.n_unique(QUESTION) > weighed.answers["image"].n_unique()


def _on_answers(read: Trials, answers: pl.DataFrame) -> Iterator[Remark]:
    if len(lost := read.images.filter(~read.images.is_in(answers["image"].unique().implode()))):
        yield Remark(
            f"{counted(len(lost), 'image has', 'images have')} no answer left, and so no score: {some_of(lost)}."
        )
    constant = answers.group_by("participant").agg(pl.col("rt_s").n_unique()).filter(rt_s=1)["participant"]
    if len(constant):
        people = counted(len(constant), "person has", "people have")
        yield Remark(f"{people} times that are all equal, each of which counts as average.", constant.sort().to_list())
    if unjudged := answers["correct"].null_count():
        yield Remark(
            f"{counted(unjudged, 'answer is', 'answers are')} not marked right or wrong, so the accuracy rule and the "
            "penalty for wrong answers were not applied. If a column marks them, name it with "
            "`columns={'correct': …}`."
        )
    if repeats := answers.height - answers.n_unique(["participant", "image", "target", "rt_s"]):
        repeated = counted(repeats, "answer repeats", "answers repeat")
        yield Remark(f"{repeated} another's person, image, target and time. All were counted.")
    if merged := answers.group_by("image").agg(pl.col("target").drop_nulls().n_unique() > 1)["target"].sum():
        yield Remark(
            f"{counted(int(merged), 'image was', 'images were')} searched for several targets, which were merged into "
            "one score. The table of `targets=` keeps them apart."
        )


def _how_it_was_read(found: Recognised) -> Remark:
    headers = {"people": found.participant, "images": found.image, "times": found.rt, "correctness": found.correct}
    parts = [f"{role} from {some_of(map(repr, names), 6)}" for role, names in headers.items() if names]
    screens = f" The trials are the screens with: {some_of(found.screens, 6)}." if found.screens else ""
    return Remark(f"Read {counted(found.files, 'file')} as {found.program}: {'; '.join(parts)}.{screens}")
