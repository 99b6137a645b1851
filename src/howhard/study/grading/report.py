"""The document of a scored study. It names no person and none of their files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import numpy as np

from howhard.data.sources.refs import FileRef
from howhard.document.blocks import Block, Card, Figures, Gallery, Notes, Section, Table, Text
from howhard.document.document import Document
from howhard.document.plots import Axis, Bars, Chart, Dot, Dots
from howhard.study.grading.methods import methods_paragraph
from howhard.study.grading.remarks import counted
from howhard.study.grading.settings import MIN_ANSWERS_TO_DOUBT
from howhard.study.grading.trials import SET_ASIDE

if TYPE_CHECKING:
    from howhard.study.grading.scoring import StudyScores

_MAX_DOUBTS = 24
_EXTREMES = 8
_SETTINGS = {
    "shift": "Shift of {:g}, or the least that lifts every time to 1",
    "wrong_penalty": "Wrong answers add {:g} SD",
    "min_time": "Drop answers of {:g} s or less",
    "method": "The “{}” method",
}


def document(result: "StudyScores") -> Document:
    skipped = len(result.skipped_files)
    notes = [remark.text for remark in result.remarks]
    notes += [f"{counted(skipped, 'file was', 'files were')} skipped. The result's JSON says why."] if skipped else []
    return Document(
        "Search difficulty, measured on people",
        [
            _figures(result),
            *_extremes(result),
            Section("Times and scores", [_times_chart(result), _scores_chart(result)]),
            _removals(result),
            _agreement(result),
            _doubts(result),
            _sensitivity(result),
            Section("Methods paragraph", [Text(methods_paragraph(result), "quote", detail=True)]),
        ],
        lead="An image's score comes from how long people took over it, compared with their own usual pace.",
        notes=notes,
        made_from={"Trials": _source(result)},
    )


def _source(result: "StudyScores") -> str | None:
    """One person's file may bear their id."""
    paths = [Path(path) for path in result.table.inputs]
    if len(paths) == 1 and (result.people > 1 or paths[0].is_dir()):
        return paths[0].resolve().name
    return counted(len(paths), "log") if paths else None


def _figures(result: "StudyScores") -> Figures:
    others, half = result.agreement.leave_one_out, result.agreement.split_half
    return Figures(
        [
            (f"Images scored, of {result.images:,}", f"{result.images_scored:,}"),
            (f"People kept, of {result.people:,}", f"{result.people_kept:,}"),
            (f"Answers kept, of {result.trials:,}", f"{result.trials_kept:,}"),
            None if result.accuracy is None else ("Of those, correct", f"{result.accuracy:.1%}"),
            ("τ, one against the others", f"{others.tau:.3f}") if others else None,
            ("Reliability", f"{half.reliability:.2f}") if half else None,
        ]
    )


def _extremes(result: "StudyScores") -> Iterator[Section]:
    ranked = result.table.frame.drop_nulls("score").sort("score", "image")
    count = min(_EXTREMES, max(ranked.height // 2, 1))
    for title, rows in (("Hardest images", ranked.tail(count).reverse()), ("Easiest images", ranked.head(count))):
        shown = [
            (image, f"{score:.2f}" + ("" if error is None else f" ± {error:.2f}"), f"from {counted(answers, 'answer')}")
            for image, score, answers, error in rows.iter_rows()
        ]
        yield Section(title, [_pictures_or_names(result, ("Image", "Score ± standard error", ""), shown)])


def _pictures_or_names(result: "StudyScores", header: Sequence[str], rows: Sequence[tuple[str, str, str]]) -> Block:
    pictures = [_picture(result, image) for image, _, _ in rows]
    if not any(pictures):
        return Table(header, rows, detail=True)
    return Gallery([Card(found or "The file was not found.", *row) for found, row in zip(pictures, rows, strict=True)])


def _picture(result: "StudyScores", image: str) -> FileRef | None:
    """A log names its images from the experiment's folder, which usually holds the log or its folder."""
    if image in result.pictures:
        return FileRef(image, str(result.pictures[image]))
    name = PureWindowsPath(image)
    if result.image_folder:
        places = [result.image_folder.joinpath(*name.parts[start:]) for start in range(len(name.parts))]
    else:
        sources = [Path(path).absolute() for path in result.table.inputs[:1]]
        places = [folder / name.as_posix() for source in sources for folder in (source, *source.parents[:2])]
    return next((FileRef(image, str(place)) for place in places if os.path.isfile(place)), None)  # noqa: PTH113 - Path raises for a name too long.


def _times_chart(result: "StudyScores") -> Chart:
    times, limit = result.times[result.times > 0], result.cleaning.max_time
    edges = np.geomspace(times.min() / 1.05, times.max() * 1.05, 60)
    slow = times[times > limit]
    series = [
        Bars(*np.histogram(times[times <= limit], edges)),
        Bars(*np.histogram(slow, edges), name=f"Slower than {limit:g} s: removed") if slow.size else None,
    ]
    return Chart("Histogram of response times", Axis("Response time (seconds)", log=True), _count("Answers"), series)


def _scores_chart(result: "StudyScores") -> Chart:
    bars = Bars(*np.histogram(result.table.frame["score"].drop_nulls().to_numpy(), 40))
    return Chart("Histogram of scores", Axis("Score (higher is harder)"), _count("Images"), [bars])


def _count(title: str) -> Axis:
    return Axis(title, whole=True)


def _removals(result: "StudyScores") -> Section:
    rows = [
        (f"Set aside: {SET_ASIDE[why].lower()}", f"{count:,}", "") for why, count in result.set_aside.items() if count
    ]
    rows.append(("Answers to clean", f"{result.trials:,}", f"{result.people:,}"))
    rows += [(f"− {rule.description}", f"{rule.trials:,}", f"{rule.people:,}") for rule in result.removed]
    rows.append(("Kept", f"{result.trials_kept:,}", f"{result.people_kept:,}"))
    rules = {removal.rule: removal.description for removal in result.removed}
    people = [
        (
            person.alias,
            f"{person.n_answers:,}",
            "n/a" if person.accuracy is None else f"{person.accuracy:.2%}",
            "n/a" if person.mean_time is None else f"{person.mean_time:.2f}",
            rules[person.rule],
        )
        for person in result.excluded
    ]
    return Section(
        "What was removed",
        [
            Text("Each rule counts what it took from what the rules above it left.", detail=True),
            Table(("", "Trials", "People"), rows),
            Section("Excluded people", [Table(("Participant", "Answers", "Accuracy", "Mean seconds", "Rule"), people)]),
        ],
    )


def _agreement(result: "StudyScores") -> Section:
    agreement = result.agreement
    named = {"Each person against the others": agreement.leave_one_out, "Against everyone": agreement.including_self}
    figures = {name: found for name, found in named.items() if found}
    rows = [(name, f"{found:.3f}", f"{found.sd:.3f}", f"{found.people:,}") for name, found in figures.items()]
    if half := agreement.split_half:
        rows.append(("One half of the answers against the other", f"{half.tau:.3f}", "", ""))
    if not rows:
        return Section("Agreement", [Text("Too few people saw the same images.")])
    dots = [Dot(name, found.tau, found.low, found.high, spread=found.taus) for name, found in figures.items()]
    images = "images of the shared set" if agreement.on_shared_set else "images that two or more people saw"
    explanation = [
        f"People are compared on the {agreement.images:,} {images}. From 10 people up, there is a 95% interval.",
        "The paper found 0.562 against everyone, with 58 people to an image. With fewer, a person is more of the "
        "mean, and that figure flatters.",
    ]
    return Section(
        "Agreement",
        [
            Table(("", "Kendall's τ", "SD", "People"), rows),
            Dots("Each person's agreement", Axis("Kendall's τ", include=[0, 1]), dots) if dots else None,
            Notes(explanation, detail=True),
        ],
    )


def _doubts(result: "StudyScores") -> Section:
    doubts, states = result.doubtful_questions, {True: "labelled present", False: "labelled absent", None: ""}
    rows = [
        (one.image, f"{one.wrong} of {one.n_answers} wrong", ", ".join(filter(None, [one.target, states[one.present]])))
        for one in doubts[:_MAX_DOUBTS]
    ]
    text = f"None among those with {MIN_ANSWERS_TO_DOUBT} or more answers marked right or wrong."
    if doubts:
        worst = f", of which these are the worst {len(rows)}" if len(doubts) > len(rows) else ""
        text = f"{len(doubts):,} in all{worst}. Check their labels: a wrong label makes an image look hard."
    shown = _pictures_or_names(result, ("Image", "Answers", "Target"), rows)
    return Section("Questions that most people got wrong", [Text(text, detail=True), shown])


def _sensitivity(result: "StudyScores") -> Section:
    rows = [
        (_SETTINGS[change.setting].format(change.value), "n/a" if change.tau is None else f"{change.tau:.3f}")
        for change in result.sensitivity
    ]
    text = "Each row changes one setting, and compares the new order with this one. 1 is the same order."
    return Section(
        "How far the order depends on our settings",
        [Text(text, detail=True), Table(("Change", "Kendall's τ"), rows, detail=True)],
    )
