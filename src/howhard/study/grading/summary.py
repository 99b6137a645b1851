"""A scored study in words: tables for the terminal and the report, and a methods paragraph."""

from howhard.core.results import TextTable
from howhard.study.grading.cleaning import Removal
from howhard.study.grading.scoring import StudyScores
from howhard.study.grading.trials import SET_ASIDE


def removal_table(result: StudyScores) -> TextTable:
    rows: list[tuple[str, ...]] = [
        (f"Set aside: {SET_ASIDE[why].lower()}", f"{count:,}", "") for why, count in result.set_aside.items() if count
    ]
    rows.append(("Answers to clean", f"{result.trials:,}", f"{result.people:,}"))
    rows += [(f"− {rule.description}", f"{rule.trials:,}", f"{rule.people:,}") for rule in result.removed]
    rows.append(("Kept", f"{result.trials_kept:,}", f"{result.people_kept:,}"))
    return ("", "Trials", "People"), rows


def exclusion_table(result: StudyScores, limit: int) -> TextTable:
    rules = {removal.rule: removal.description for removal in result.removed}
    rows: list[tuple[str, ...]] = [
        (
            person.participant,
            f"{person.n_answers:,}",
            "n/a" if person.accuracy is None else f"{person.accuracy:.2%}",
            "n/a" if person.mean_time is None else f"{person.mean_time:.2f} s",
            rules[person.rule],
        )
        for person in result.excluded[:limit]
    ]
    if len(result.excluded) > limit:
        rows.append((f"and {len(result.excluded) - limit:,} more", "", "", "", "--json lists them all"))
    return ("Participant", "Answers", "Accuracy", "Mean time", "Rule"), rows


def agreement_table(result: StudyScores) -> TextTable:
    agreement = result.agreement
    rows: list[tuple[str, ...]] = [
        (
            name,
            f"{found.tau:.3f} [{found.low:.3f}, {found.high:.3f}]",
            f"SD {found.sd:.3f}, from {found.min:.3f} to {found.max:.3f} over {found.people:,} people",
        )
        for name, found in (
            ("Each person against the others", agreement.leave_one_out),
            ("Against everyone, as in the paper", agreement.including_self),
        )
        if found
    ]
    if half := agreement.split_half:
        detail = f"reliability {half.reliability:.3f} (Spearman–Brown) over {half.images:,} images"
        rows.append(("One half of the answers against the other", f"{half.tau:.3f}", detail))
    return ("", "Kendall's τ", ""), rows or [("Too few people saw the same images", "n/a", "")]


def methods_paragraph(result: StudyScores) -> str:
    return " ".join([*_procedure(result), *_cleaning(result), *_agreement(result)])


def _procedure(result: StudyScores) -> list[str]:
    sentences = [f"In all, {result.people:,} people gave {result.trials:,} timed answers on {result.images:,} images."]
    if design := result.design:
        sentences += [
            "In each trial they read a yes/no question about an object class and signalled that they were "
            f"ready. After a fixation cross of at least {design.fixation_ms} ms, the image appeared with a "
            f"longer side of {design.display_size} CSS pixels, or less if the window was smaller.",
            "Time was measured in the browser, from the frame that showed the image to the response.",
            "Trial order was random for each participant, the response sides were counterbalanced, and "
            "nobody saw an image twice.",
        ]
    if spoiled := result.set_aside["interrupted"]:
        sentences.append(f"A further {spoiled:,} trials were interrupted and not analysed.")
    return sentences


def _cleaning(result: StudyScores) -> list[str]:
    cleaning = result.cleaning
    rules = [
        f"{rule.description.lower()} ({_amount(rule)})"
        for rule in result.removed
        if (rule.rule != "too_fast" or rule.trials or cleaning.min_time)
        and (rule.rule != "inaccurate" or result.accuracy is not None)
    ]
    is_log = cleaning.method == "log"
    penalty = f"{cleaning.wrong_penalty:g} SD was added for a wrong answer, " if result.accuracy is not None else ""
    return [
        f"Adapting the procedure of Ionescu et al. (2016), we removed, in turn: {'; '.join(rules)}.",
        *(["Accuracy was judged on check questions with known answers."] if result.has_checks else []),
        f"This left {result.trials_kept:,} answers from {result.people_kept:,} participants, and a score for "
        f"{result.images_scored:,} images.",
        f"Each participant's {'log times' if is_log else 'times'} were standardised by their own mean and "
        f"standard deviation, {penalty}and all values were shifted by {result.shift_used:.2f}.",
        f"An image's score is the {'mean' if is_log else 'geometric mean'} of its values.",
    ]


def _amount(rule: Removal) -> str:
    answers = f"{rule.trials:,} {'answer' if rule.trials == 1 else 'answers'}"
    people = f"{rule.people:,} {'person' if rule.people == 1 else 'people'}"
    return f"{people}, {answers}" if rule.people else answers


def _agreement(result: StudyScores) -> list[str]:
    agreement, sentences = result.agreement, []
    if others := agreement.leave_one_out:
        viewers = "everyone" if agreement.on_shared_set else "two or more people"
        sentences.append(
            f"On the {agreement.images:,} images seen by {viewers}, Kendall's τ-b between one participant's "
            f"standardised times and the mean of the others' was {others.tau:.3f} "
            f"(SD {others.sd:.3f})."
        )
    if everyone := agreement.including_self:
        sentences.append(f"With the participant included in the mean, τ-b was {everyone.tau:.3f}.")
    if half := agreement.split_half:
        sentences.append(
            f"Split-half reliability was {half.reliability:.2f} (Pearson's r over {half.splits} random "
            "splits, with the Spearman–Brown correction)."
        )
    return sentences
