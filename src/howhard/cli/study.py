from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import SOME_INPUTS_FAILED, print_csv, print_json, print_table, progress_bar, say
from howhard.cli.study_score import score
from howhard.core.files import read_text
from howhard.study.settings import Design

if TYPE_CHECKING:
    from howhard.study.collect.server import Serving

study = typer.Typer(help="Measure difficulty on people.", no_args_is_help=True, rich_markup_mode=None)

_Folder = Annotated[Path, typer.Argument(metavar="STUDY", help="A folder made by `howhard study new`.")]
_Table = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="CSV, JSON Lines or Parquet.")]
_Accuracy = Annotated[
    float, Option(metavar="SHARE", help="Exclude people under this, on checks or else on all answers.")
]
_SET = "N|TABLE"


@study.command()
def new(
    source: Annotated[Path, typer.Argument(help="A dataset, or an image,target,present table.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The new study folder.")],
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    answers: Annotated[
        int, Option(metavar="N", help="Answers for each image, half for each question.")
    ] = Design.answers,
    trials: Annotated[int, Option(metavar="N", help="The most main trials for one participant.")] = Design.trials,
    practice: Annotated[str | None, Option(metavar=_SET, help="Trials with feedback. Default: 6.")] = None,
    checks: Annotated[str | None, Option(metavar=_SET, help="Easy, known questions. Default: 10.")] = None,
    shared: Annotated[str, Option(metavar=_SET, help="Images that everyone sees, for agreement.")] = "0",
    min_accuracy: _Accuracy = Design.min_accuracy,
    title: Annotated[str, Option(metavar="TEXT", help="The heading that participants see.")] = Design.title,
    question: Annotated[str, Option(metavar="TEXT", help="{a} becomes a or an.")] = Design.question,
    consent: Annotated[Path | None, Option(metavar="FILE", help="Your consent form, as text.")] = None,
    instructions: Annotated[Path | None, Option(metavar="FILE", help="Your instructions, as text.")] = None,
    display_size: Annotated[int, Option(metavar="N", help="A picture's longer side, in CSS px.")] = Design.display_size,
    min_display_size: Annotated[int, Option(metavar="N", help="Refuse smaller windows.")] = Design.min_display_size,
    fixation_ms: Annotated[int, Option(metavar="N", help="How long the cross shows.")] = Design.fixation_ms,
    break_every: Annotated[int, Option(metavar="N", help="Trials between breaks.")] = Design.break_every,
    abandon_minutes: Annotated[float, Option(metavar="N", help="Silence that frees a place.")] = Design.abandon_minutes,
    completion_code: Annotated[str | None, Option(metavar="TEXT", help="One code for all. Default: one each.")] = None,
    completion_url: Annotated[str | None, Option(metavar="URL", help="Where participants go at the end.")] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Make a study, and say how many people and minutes it will need."""
    design = Design(
        answers=answers,
        trials=trials,
        display_size=display_size,
        min_display_size=min_display_size,
        fixation_ms=fixation_ms,
        break_every=break_every,
        abandon_minutes=abandon_minutes,
        min_accuracy=min_accuracy,
        title=title,
        question=question,
        consent=read_text(consent).strip() if consent else Design.consent,
        instructions=read_text(instructions).strip() if instructions else Design.instructions,
        completion_code=completion_code,
        completion_url=completion_url,
        seed=seed,
    )
    with progress_bar() as progress:
        plan = howhard.study.new(
            source,
            output,
            design,
            images=images,
            subset=subset,
            practice=None if practice is None else _count_or_table(practice),
            checks=None if checks is None else _count_or_table(checks),
            shared=_count_or_table(shared),
            progress=progress,
        )
    say(*plan.notes, *(f"Left out {name}: {why}" for name, why in plan.failed.items()))
    if as_json:
        print_json(plan)
    else:
        rows = [
            ("Images", ", ".join(f"{count:,} {role}" for role, count in plan.images.items() if count)),
            ("Participants", f"{plan.participants:,}, and one more for each who leaves or is excluded"),
            ("For each", f"{plan.trials_each:,} trials, about {plan.minutes_each:,} minutes"),
            ("In all", f"about {plan.minutes:,} minutes"),
        ]
        print_table(("", ""), rows)
    say(f"Next: howhard study serve {output}")
    if plan.failed:
        raise typer.Exit(SOME_INPUTS_FAILED)


def _count_or_table(value: str) -> int | str:
    return int(value) if value.removeprefix("-").isdecimal() else value


@study.command()
def serve(
    folder: _Folder,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="The address to listen on. The default is this computer only.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Serve a study to participants' browsers, until Ctrl+C."""

    def announce(serving: "Serving") -> None:
        say(
            f"Participants: {serving.participant_url}",
            f"Preview:      {serving.preview_url}",
            f"Researcher:   {serving.researcher_url}",
            "Keep the researcher's link private. Ctrl+C stops the server, and loses no answer.",
        )
        if host not in ("127.0.0.1", "::1", "localhost"):
            say("This is plain HTTP. Beyond a trusted network, put HTTPS in front; see docs/study.md.")

    with suppress(KeyboardInterrupt):
        howhard.study.serve(folder, host=host, port=port, on_ready=announce)


@study.command()
def export(folder: _Folder, output: _Table = None) -> None:
    """Write a study's raw trials, under pseudonyms. With no -o, they go to standard output as CSV."""
    trials = howhard.study.export(folder, output)
    if output:
        say(f"{trials.height:,} trials from {trials['participant'].n_unique():,} people: {output}")
    else:
        print_csv(trials)


study.command()(score)
