import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import howhard
from howhard.cli import options
from howhard.cli.output import print_csv, print_json, print_table, save_report, say
from howhard.core.errors import UsageError
from howhard.study.grading.settings import Cleaning

if TYPE_CHECKING:
    from howhard.study.grading.scoring import StudyScores

_Table = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="CSV, JSON Lines or Parquet.")]
_Accuracy = Annotated[
    float, Option(metavar="SHARE", help="Exclude people under this, on checks or else on all answers.")
]
_Header = Annotated[str | None, Option(metavar="HEADER", help="The file's own name for this column.")]


def score(
    trials: Annotated[list[Path], typer.Argument(help="A study folder, a log, or one log for each person.")],
    output: _Table = None,
    report: options.Report = None,
    method: Annotated[str, Option(metavar="paper|log", help="log standardises log times.")] = Cleaning.method,
    max_time: Annotated[
        float, Option(metavar="SECONDS", help="Drop answers slower than this, in seconds.")
    ] = Cleaning.max_time,
    min_time: Annotated[float, Option(metavar="SECONDS", help="Drop answers this fast or faster.")] = Cleaning.min_time,
    min_answers: Annotated[int, Option(metavar="N", help="Drop people with fewer answers.")] = Cleaning.min_answers,
    few_answers: Annotated[
        int, Option(metavar="N", help="Drop people with fewer, if also slow.")
    ] = Cleaning.few_answers,
    max_mean_time: Annotated[
        float, Option(metavar="SECONDS", help="The mean time that is slow.")
    ] = Cleaning.max_mean_time,
    min_accuracy: _Accuracy = Cleaning.min_accuracy,
    shift: Annotated[float, Option(metavar="SD", help="Added to standardised times.")] = Cleaning.shift,
    wrong_penalty: Annotated[float, Option(metavar="SD", help="Deviations added when wrong.")] = Cleaning.wrong_penalty,
    participant_column: _Header = None,
    image_column: _Header = None,
    rt_column: _Header = None,
    correct_column: _Header = None,
    target_column: _Header = None,
    where: Annotated[list[str] | None, Option(metavar="HEADER=VALUE", help="Use only such rows.")] = None,
    time_unit: Annotated[str | None, Option(metavar="s|ms", help="Needed only where it is in doubt.")] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Clean trials into a score table, and measure how far people agree."""
    from howhard.study.grading.trials import require_separate_output

    cleaning = Cleaning(
        max_time=max_time,
        min_answers=min_answers,
        few_answers=few_answers,
        max_mean_time=max_mean_time,
        min_accuracy=min_accuracy,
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
    }
    if output:
        require_separate_output(trials, output)
    result = howhard.study.score(
        trials,
        cleaning,
        columns={name: header for name, header in headers.items() if header},
        where=dict(map(_condition, where or [])),
        time_unit=time_unit,
        seed=seed,
    )
    say(*result.notes)
    if output:
        result.table.write(output)
        say(f"Scores: {output}")
    save_report(result, report)
    if as_json:
        print_json(result)
    elif output or sys.stdout.isatty():
        _summarise(result)
    else:
        say(f"Kept {result.trials_kept:,} of {result.trials:,} answers. --json or -o shows what was removed.")
        print_csv(result.table.frame)


def _condition(text: str) -> tuple[str, str]:
    header, equals, value = text.partition("=")
    if not header or not equals:
        raise UsageError(f"--where takes HEADER=VALUE, not {text!r}.")
    return header, value


def _summarise(result: "StudyScores") -> None:
    from howhard.study.grading.summary import agreement_table, exclusion_table, removal_table

    print_table(*removal_table(result), title=f"{result.images_scored:,} of {result.images:,} images scored")
    if result.excluded:
        print_table(*exclusion_table(result, limit=20), title="Excluded people")
    print_table(*agreement_table(result), title="Agreement")
