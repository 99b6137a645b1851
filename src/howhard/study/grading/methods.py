"""A methods paragraph: what was done to these trials, and nothing that was not."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from howhard.study.accuracy import ENOUGH_CHECKS, MIN_OVERALL
from howhard.study.grading.cleaning import Removal
from howhard.study.grading.remarks import counted
from howhard.study.settings import Design

if TYPE_CHECKING:
    from howhard.study.grading.scoring import StudyScores

_NOT_ANALYSED = {"practice": "practice trial", "interrupted": "interrupted trial", "unanswered": "unanswered trial"}


def methods_paragraph(result: "StudyScores") -> str:
    procedure = _procedure(result.design) if result.design else ()
    return " ".join([*procedure, *_trials(result), *_cleaning(result), *_scores(result), *_agreement(result)])


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _procedure(design: Design) -> Iterator[str]:
    yield (
        "In each trial, participants read a yes/no question about an object class and signalled that they were "
        f"ready. After a fixation cross of at least {design.fixation_ms} ms, the image appeared with a "
        f"longer side of {design.display_size} CSS pixels, or less if the window was smaller."
    )
    yield "Time was measured in the browser, from the frame that showed the image to the response."
    yield (
        "Trial order was random for each participant, the response sides were counterbalanced, and nobody saw an "
        "image twice."
    )


def _trials(result: "StudyScores") -> Iterator[str]:
    if result.where:
        conditions = _listed([f"{header} was “{value}”" for header, value in result.where.items()])
        yield f"Only trials in which {conditions} were used."
    people, answers = counted(result.people, "person", "people"), counted(result.trials, "timed answer")
    yield f"In all, {people} gave {answers} in a study of {counted(result.images, 'image')}."
    if others := [counted(count, name) for why, name in _NOT_ANALYSED.items() if (count := result.set_aside[why])]:
        yield f"This leaves out {_listed(others)}."
    if result.failed:
        yield f"{counted(result.failed, 'further log')} could not be read."


def _cleaning(result: "StudyScores") -> Iterator[str]:
    rules = [rule for rule in result.removed if rule.trials or rule.people]
    if not rules:
        yield "None of these answers was removed."
        return
    yield f"We removed {_listed([f'{rule.description.lower()} ({_amount(rule)})' for rule in rules])}."
    if result.has_checks and any(rule.rule == "inaccurate" for rule in rules):
        yield (
            "A person's accuracy was that of all their answers or, if it was higher, that of their check questions, "
            f"provided that they had answered at least {ENOUGH_CHECKS} and got {MIN_OVERALL:.0%} of all "
            "questions right."
        )
    yield f"This left {counted(result.trials_kept, 'answer')} from {counted(result.people_kept, 'participant')}."


def _amount(rule: Removal) -> str:
    answers = counted(rule.trials, "answer")
    return f"{counted(rule.people, 'person', 'people')}, {answers}" if rule.people else answers


def _scores(result: "StudyScores") -> Iterator[str]:
    cleaning, is_log = result.cleaning, result.cleaning.method == "log"
    steps = [f"each participant's {'log ' * is_log}times were standardised by their own mean and standard deviation"]
    if cleaning.wrong_penalty and result.accuracy not in (None, 1):
        steps.append(f"{cleaning.wrong_penalty:g} SD was added for a wrong answer")
    if result.shift_used:
        steps.append(f"all values were shifted by {round(result.shift_used, 2):g}")
    yield f"Adapting the procedure of Ionescu et al. (2016), {_listed(steps)}."
    if result.adjusted_for:
        names = ["target presence" if name == "present" else f"“{name}”" for name in result.adjusted_for]
        yield (
            f"The {'values' if is_log else 'logarithms of these values'} were adjusted for {_listed(names)}, by linear "
            "regression with a ridge-penalised intercept for each image."
        )
    weights = ", with equal weight for each question asked about it" if result.by_question else ""
    yield (
        f"An image's score is the {'mean' if is_log else 'geometric mean'} of its values{weights}; "
        f"{counted(result.images_scored, 'image')} got one."
    )


def _agreement(result: "StudyScores") -> Iterator[str]:
    agreement = result.agreement
    if others := agreement.leave_one_out:
        images = "images of the shared set" if agreement.on_shared_set else "images that two or more people saw"
        yield (
            f"On the {agreement.images:,} {images}, Kendall's τ-b between one participant's standardised times and "
            f"the mean of the others' averaged {others.tau:.3f} (SD {others.sd:.3f}, {others.people:,} participants)."
        )
    if everyone := agreement.including_self:
        yield f"With the participant included in the mean, τ-b was {everyone.tau:.3f}."
    if half := agreement.split_half:
        yield (
            f"The scores' reliability was {half.reliability:.2f}, estimated as one minus the ratio of their mean "
            "squared standard error to their variance."
        )
