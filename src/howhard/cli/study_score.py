import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import howhard
from howhard.cli import options
from howhard.cli.output import finish, print_csv, print_text, say
from howhard.core.errors import UsageError
from howhard.study.grading.settings import Cleaning

if TYPE_CHECKING:
    from howhard.study.grading.scoring import StudyScores


def _log_option(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel="Reading a log")


def _rule(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Cleaning")


_Header = Annotated[str | None, _log_option("The column's header, or its number from 1.", metavar="HEADER")]


def score(
    trials: Annotated[list[Path], typer.Argument(help="A study folder, a log, several logs, or a folder of them.")],
    output: Annotated[Path | None, options.table_output("the scores")] = None,
    targets: Annotated[Path | None, Option(metavar="FILE", help="Write a score for each image and target.")] = None,
    report: options.Report = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="A log's images, to show in the report.")] = None,
    method: Annotated[
        str, Option(metavar="adjusted|paper|log", help="paper does not allow for the target's presence.")
    ] = Cleaning.method,
    adjust: Annotated[
        list[str] | None, Option(metavar="HEADER", help="Take this column's effect out. May be repeated.")
    ] = None,
    max_time: Annotated[
        float | None, _rule("SECONDS", "Drop slower answers. Default: 20, or 600 for Label Studio.")
    ] = None,
    min_time: Annotated[float, _rule("SECONDS", "Drop answers this fast or faster.")] = Cleaning.min_time,
    min_answers: Annotated[int, _rule("N", "Drop people with fewer answers.")] = Cleaning.min_answers,
    few_answers: Annotated[int, _rule("N", "Drop people with fewer, if also slow.")] = Cleaning.few_answers,
    max_mean_time: Annotated[
        float | None, _rule("SECONDS", "The mean time that is slow. Default: 10, or 300 for Label Studio.")
    ] = None,
    min_accuracy: Annotated[
        float | None, _rule("SHARE", "Drop less accurate people. Default: the study's own, or 0.9.")
    ] = None,
    shift: Annotated[float, _rule("SD", "Added to standardised times.")] = Cleaning.shift,
    wrong_penalty: Annotated[float, _rule("SD", "Deviations added when wrong.")] = Cleaning.wrong_penalty,
    participant_column: _Header = None,
    image_column: _Header = None,
    rt_column: _Header = None,
    correct_column: _Header = None,
    target_column: _Header = None,
    present_column: _Header = None,
    where: Annotated[list[str] | None, _log_option("Use only such rows.", metavar="HEADER=VALUE")] = None,
    time_unit: Annotated[str | None, _log_option("Needed only where it is in doubt.", metavar="s|ms")] = None,
    one_person_per_file: Annotated[
        bool, _log_option("Each file is one person, whatever its ids.", "--one-person-per-file")
    ] = False,
    keep_practice: Annotated[bool, _log_option("Count rows labelled as practice too.", "--keep-practice")] = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Clean trials into a score table, and measure how far people agree.

    Reads a howhard study, or the logs of PsychoPy, jsPsych, JATOS, OpenSesame, Gorilla, lab.js, E-Prime, PsyToolkit
    or Label Studio.
    """
    from howhard.data.tables.outputs import HUMAN_SCORES, check_table_output
    from howhard.study.grading.scoring import TARGET_SCORES

    limits: dict[str, Any] = {"max_time": max_time, "max_mean_time": max_mean_time, "min_accuracy": min_accuracy}
    cleaning = Cleaning(
        **{name: limit for name, limit in limits.items() if limit is not None},
        min_answers=min_answers,
        few_answers=few_answers,
        min_time=min_time,
        shift=shift,
        wrong_penalty=wrong_penalty,
        method=method,
    )
    headers = {
        "participant": participant_column,
        "image": image_column,
        "rt": rt_column,
        "correct": correct_column,
        "target": target_column,
        "present": present_column,
    }
    if output and targets and output.resolve() == targets.resolve():
        raise UsageError("--output and --targets are two tables. Give each its own name.")
    check_table_output(output, HUMAN_SCORES, inputs=trials, overwrite=overwrite)
    check_table_output(targets, TARGET_SCORES, inputs=trials, overwrite=overwrite)
    result = howhard.study.score(
        trials,
        cleaning,
        columns={name: header for name, header in headers.items() if header},
        where=dict(map(_condition, where or [])),
        time_unit=time_unit,
        adjust=adjust or (),
        one_person_per_file=one_person_per_file,
        keep_practice=keep_practice,
        images=images,
        seed=seed,
    )
    if targets:
        result.write_targets(targets, overwrite=overwrite)
        say(f"Targets: {targets}")
    show = print_text if output or sys.stdout.isatty() else _print_scores
    finish(result, output=output, report=report, as_json=as_json, overwrite=overwrite, show=show)


def _print_scores(result: "StudyScores") -> None:
    say(f"Kept {result.trials_kept:,} of {result.trials:,} answers. --json or -o shows what was removed.")
    print_csv(result.table.frame)


def _condition(text: str) -> tuple[str, str]:
    header, equals, value = text.partition("=")
    if not header or not equals:
        raise UsageError(f"--where takes HEADER=VALUE, not {text!r}.")
    return header, value
