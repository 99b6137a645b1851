from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import howhard
from howhard.cli import dataset_options, options
from howhard.cli.output import finish, print_csv, print_text, progress_bar, say
from howhard.cli.study_score import score
from howhard.core.text import read_text
from howhard.study.settings import Design
from howhard.study.texts import TEMPLATE, read_texts

if TYPE_CHECKING:
    from howhard.study.collect.server import Serving
    from howhard.study.exporting import StudyTable

study = typer.Typer(help="Measure difficulty on people.", no_args_is_help=True, rich_markup_mode=None)

_Folder = Annotated[Path, typer.Argument(metavar="STUDY", help="A folder made by `howhard study new`.")]
_Table = Annotated[Path | None, options.table_output("the rows")]
_Accuracy = Annotated[float, Option(metavar="SHARE", help="A less accurate person's questions go to others.")]
_SET = "N|TABLE"


@study.command()
def new(
    source: Annotated[Path, typer.Argument(help="A dataset, or an image,target,present table.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The new study folder.")],
    images: dataset_options.Images = None,
    subset: dataset_options.Subset = None,
    answers: Annotated[
        int, Option(metavar="N", help="Answers for an image's yes and no questions, half for each.")
    ] = Design.answers,
    targets: Annotated[
        int | None, Option(metavar="N", help="Yes and no pairs for each image. Default: 1, or all that a table lists.")
    ] = None,
    trials: Annotated[int, Option(metavar="N", help="The most main trials for one participant.")] = Design.trials,
    practice: Annotated[str | None, Option(metavar=_SET, help="Trials with feedback. Default: 6.")] = None,
    checks: Annotated[str | None, Option(metavar=_SET, help="Easy, known questions. Default: 10.")] = None,
    shared: Annotated[str, Option(metavar=_SET, help="Images that everyone sees, for agreement.")] = "0",
    min_accuracy: _Accuracy = Design.min_accuracy,
    title: Annotated[str, Option(metavar="TEXT", help="The heading that participants see.")] = Design.title,
    question: Annotated[str, Option(metavar="TEXT", help="{a} becomes a or an.")] = Design.question,
    consent: Annotated[Path | None, Option(metavar="FILE", help="Your consent form, as text.")] = None,
    instructions: Annotated[Path | None, Option(metavar="FILE", help="Your instructions, as text.")] = None,
    texts: Annotated[Path | None, Option(metavar="FILE", help="Your translation of `howhard study texts`.")] = None,
    display_size: Annotated[int, Option(metavar="N", help="A picture's longer side, in CSS px.")] = Design.display_size,
    min_display_size: Annotated[int, Option(metavar="N", help="Refuse smaller windows.")] = Design.min_display_size,
    fixation_ms: Annotated[int, Option(metavar="N", help="How long the cross shows.")] = Design.fixation_ms,
    break_every: Annotated[int, Option(metavar="N", help="Trials between breaks.")] = Design.break_every,
    abandon_minutes: Annotated[float, Option(metavar="N", help="Silence that frees a place.")] = Design.abandon_minutes,
    completion_code: Annotated[str | None, Option(metavar="TEXT", help="One code for all. Default: one each.")] = None,
    completion_url: Annotated[str | None, Option(metavar="URL", help="Where participants go at the end.")] = None,
    decline_code: Annotated[str | None, Option(metavar="TEXT", help="The code for those who do not consent.")] = None,
    decline_url: Annotated[str | None, Option(metavar="URL", help="Where those who do not consent go.")] = None,
    full_code: Annotated[str | None, Option(metavar="TEXT", help="The code for those who find it full.")] = None,
    full_url: Annotated[str | None, Option(metavar="URL", help="Where those who find it full go.")] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a study, and say how many people and minutes it will need."""
    from howhard.core.outputs import check_output
    from howhard.study.collect.creation import NEW_STUDY

    check_output(output, NEW_STUDY, inputs=(source, consent, instructions, texts), overwrite=overwrite)
    own_texts, class_names = read_texts(texts) if texts else ({}, {})
    design = Design(
        answers=answers,
        targets=targets,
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
        texts=own_texts,
        class_names=class_names,
        completion_code=completion_code,
        completion_url=completion_url,
        decline_code=decline_code,
        decline_url=decline_url,
        full_code=full_code,
        full_url=full_url,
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
            overwrite=overwrite,
        )

    def show(_: object) -> None:
        print_text(plan)
        say(f"Next: howhard study serve {output}")

    finish(plan, as_json=as_json, show=show)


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
            *serving.notes,
        )
        if host not in ("127.0.0.1", "::1", "localhost"):
            say("This is plain HTTP. Beyond a trusted network, put HTTPS in front; see docs/study.md.")

    with suppress(KeyboardInterrupt):
        howhard.study.serve(folder, host=host, port=port, on_ready=announce)


@study.command()
def export(
    folder: _Folder, output: _Table = None, as_json: options.Json = False, overwrite: options.Overwrite = False
) -> None:
    """Write a study's raw trials, under pseudonyms. With no -o, they go to standard output as CSV."""
    _finish_table(howhard.study.export(folder), output, as_json, overwrite)


@study.command()
def payments(
    folder: _Folder, output: _Table = None, as_json: options.Json = False, overwrite: options.Overwrite = False
) -> None:
    """Write each participant's id, code and status, for paying them. With no -o, they go to standard output."""
    _finish_table(howhard.study.payments(folder), output, as_json, overwrite)


def _finish_table(table: "StudyTable", output: Path | None, as_json: bool, overwrite: bool) -> None:
    show = print_text if output else lambda _: print_csv(table.frame)
    finish(table, output=output, as_json=as_json, overwrite=overwrite, show=show)


@study.command()
def texts() -> None:
    """Print every word that participants see, as a file to translate for `new --texts`."""
    typer.echo(TEMPLATE, nl=False)


study.command()(score)
